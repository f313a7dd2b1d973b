//! Cuts `printf` down to what its formats need, when every format is a constant.
//!
//! wasi-libc and Emscripten share musl's `printf_core`. [Exploring](explore) it with each format shows which of its
//! branches can be taken. That frees the code for floats, wide strings, error messages and positional arguments.

mod explore;
mod observed;
mod value;

use crate::Settings;
use crate::linked::callers::Callers;
use crate::linked::constants::Constants;
use analysis::flow::{Flow, Value};
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// If a pass has removed an earlier parameter, this one points into the stack, and is not taken for a constant.
const FORMAT_PARAM: u32 = 1;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    specialized(module).map(|(core, body)| module.bodies[core] = body).is_some()
}

fn specialized(module: &Module) -> Option<(FuncId, Body)> {
    let core = module.link.as_ref()?.function("printf_core").filter(|&core| module.is_defined(core))?;
    module.signature_of(core).params().get(FORMAT_PARAM as usize)?;
    let (formats, (link, image)) = (formats(module, core)?, crate::linked::linked_image(module)?);
    let observed = explore::with_formats(module, &Constants::read_only(link, image), core, &formats)?;
    Some((core, observed.narrowed(&module.bodies[core])?))
}

/// The address of every format that can reach `core`, if they are all known.
fn formats(module: &Module, core: FuncId) -> Option<Vec<u64>> {
    let (callers, mut flows) = (Callers::of(module), FxHashMap::default());
    let (mut addresses, mut seen, mut pending) =
        (Vec::new(), FxHashSet::default(), vec![(core, Value::Param(FORMAT_PARAM))]);
    while let Some((func, value)) = pending.pop() {
        match value {
            _ if !seen.insert((func, value)) => {}
            Value::Blank => {}
            Value::Caught => return None,
            Value::Param(param) => {
                for (caller, at) in callers.all(func)? {
                    let flow = flows.entry(caller).or_insert_with(|| Flow::of(module, caller));
                    pending.extend(flow.operands(at).get(param as usize).map(|&argument| (caller, argument)));
                }
            }
            Value::Merge(merge) => pending.extend(flows[&func].alternatives(merge).map(|value| (func, value))),
            Value::Result(at) => match (module.bodies[func].code[at as usize], flows[&func].operands(at as usize)) {
                (Op::Address(ty, bits, _), _) => addresses.push(ty.unsigned(bits)),
                (Op::Select(_), &[a, b, _]) => pending.extend([(func, a), (func, b)]),
                _ => return None,
            },
        }
    }
    addresses.sort_unstable();
    addresses.dedup();
    Some(addresses)
}
