//! Replaces a call with constant arguments by its results, if it reads only constants and writes only its own frames.
//!
//! A function without parameters, which may be an export, gets its results for a body.

use super::narrow;
use crate::settings::Settings;
use analysis::partial::Machine;
use analysis::read_only::ReadOnly;
use ir::*;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// For all calls together.
const STEPS: usize = 3_000_000;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let read_only = ReadOnly::of(module);
    let mut machine = Machine::new(module, read_only.as_ref(), STEPS);
    let mut known = FxHashMap::<(FuncId, &[Op]), Option<Vec<Op>>>::default();
    let mut results_of = |callee, arguments| {
        known.entry((callee, arguments)).or_insert_with(|| machine.results(callee, arguments)).clone()
    };
    let calls = module.map_bodies(|_, body| constant_calls(module, body));
    let mut changes = Vec::new();
    for func in module.defined_funcs() {
        let (code, mut edits) = (&module.bodies[func].code, Edits::default());
        let mut replace = |range: Range<usize>, results: Vec<Op>| {
            let last = range.end - 1;
            narrow::replace(&mut edits, last, 0, results);
            edits.remove(range.start..last);
        };
        let has_no_params = module.signature_of(func).params().is_empty();
        match (has_no_params && !code.iter().all(is_constant)).then(|| results_of(func, &[])).flatten() {
            Some(results) => replace(0..code.len(), results),
            None => {
                for (callee, range) in &calls[func] {
                    if let Some(results) = results_of(*callee, &code[range.start..range.end - 1]) {
                        let returns = code[range.end - 1].is_tail_call().then_some(Op::Return);
                        replace(range.clone(), results.into_iter().chain(returns).collect());
                    }
                }
            }
        }
        changes.extend((!edits.is_empty()).then_some((func, edits)));
    }
    let changed = !changes.is_empty();
    for (func, edits) in changes {
        edits.apply(&mut module.bodies[func].code);
    }
    changed
}

fn is_constant(op: &Op) -> bool {
    matches!(op, Op::Const(..) | Op::Address(..))
}

/// Each callee, with the range of its arguments and its call.
fn constant_calls(module: &Module, body: &Body) -> Vec<(FuncId, Range<usize>)> {
    let call = |(at, op): (usize, &Op)| {
        let callee = op.callee().filter(|&callee| module.is_defined(callee))?;
        let start = at.checked_sub(module.signature_of(callee).params().len())?;
        body.code[start..at].iter().all(is_constant).then_some((callee, start..at + 1))
    };
    body.code.iter().enumerate().filter_map(call).collect()
}
