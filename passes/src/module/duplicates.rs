//! Keeps one of several identical functions, and bypasses those that only hand their arguments on.
//!
//! An export keeps its own function, since hosts can compare them.

use crate::Settings;
use crate::analysis::calls::redirect;
use crate::analysis::likeness::alike_funcs;
use ir::{FuncId, Id, Item, Local, Module, Op};

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let mut replacements: Vec<_> = (0..module.bodies.len()).map(FuncId::new).collect();
    let mut is_exported = vec![false; replacements.len()];
    for export in &module.exports {
        if let Item::Func(func) = export.item {
            is_exported[func] = true;
        }
    }
    for group in alike_funcs(module, |op| op) {
        let kept = group.iter().copied().find(|&func| is_exported[func]).unwrap_or(group[0]);
        group.into_iter().filter(|&func| !is_exported[func]).for_each(|func| replacements[func] = kept);
    }
    for func in module.defined_funcs().filter(|&func| !is_exported[func]) {
        // A chain takes one step in each run, so a ring of thunks stays a ring.
        if let Some(target) = thunk_target(module, func).filter(|&target| thunk_target(module, target).is_none()) {
            replacements[func] = replacements[target];
        }
    }
    redirect(module, &replacements)
}

fn thunk_target(module: &Module, func: FuncId) -> Option<FuncId> {
    let (call, arguments) = module.bodies[func].code.split_last()?;
    let params = (0..module.signature_of(func).params().len()).map(|param| Op::LocalGet(Local::new(param)));
    let fits = |&target: &FuncId| module.funcs[target].ty == module.funcs[func].ty && module.is_defined(target);
    call.callee().filter(fits).filter(|_| arguments.iter().copied().eq(params))
}
