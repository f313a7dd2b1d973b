//! Keeps one of several identical functions, and bypasses those that only hand their arguments on.
//!
//! An export keeps its own function, since hosts can compare them.

use crate::settings::Settings;
use analysis::body::likeness::alike_funcs;
use ir::{FuncId, Id, Item, ItemMap, Local, Module, Op, Source};

pub(crate) fn run(module: &mut Module, settings: &Settings) -> bool {
    let mut is_exported = ItemMap::<bool>::default();
    module.exports.iter().for_each(|export| is_exported[export.item] = true);
    let is_free = |&func: &FuncId| !is_exported[Item::Func(func)];
    let mut replacements: Vec<_> = (0..module.bodies.len()).map(FuncId::new).collect();
    for group in alike_funcs(module, |op| op) {
        let kept = group.iter().copied().find(|func| !is_free(func)).unwrap_or(group[0]);
        group.into_iter().filter(is_free).for_each(|func| replacements[func] = kept);
    }
    for func in module.defined_funcs().filter(is_free).filter(|&func| !settings.inlining.forbids(module, func)) {
        // A chain takes one step in each run, so a ring of thunks stays a ring.
        if let Some(target) = thunk_target(module, func).filter(|&target| thunk_target(module, target).is_none()) {
            replacements[func] = replacements[target];
        }
    }
    let changed = module.defined_funcs().any(|func| replacements[func] != func);
    if changed {
        module.retain_funcs(|func| replacements[func] == func);
        redirect(module, &replacements);
    }
    changed
}

fn redirect(module: &mut Module, replacements: &[FuncId]) {
    module.edit_bodies(|_, _, body| {
        body.code.replace_ops(|op| match op {
            Op::Call(func) if replacements[func] != func => Some(Op::Call(replacements[func])),
            Op::ReturnCall(func) if replacements[func] != func => Some(Op::ReturnCall(replacements[func])),
            Op::RefFunc(func) if replacements[func] != func => Some(Op::RefFunc(replacements[func])),
            _ => None,
        })
    });
    module.start = module.start.map(|start| replacements[start]);
    for (_, elem) in module.elems.iter_mut() {
        elem.items.iter_mut().for_each(|entry| entry.redirect(|func| replacements[func]));
    }
    for (_, global) in module.globals.iter_mut() {
        if let Source::Own(initializer) = &mut global.source {
            initializer.redirect(|func| replacements[func]);
        }
    }
    for (_, table) in module.tables.iter_mut() {
        if let Source::Own(Some(initializer)) = &mut table.source {
            initializer.redirect(|func| replacements[func]);
        }
    }
}

fn thunk_target(module: &Module, func: FuncId) -> Option<FuncId> {
    let (call, arguments) = module.bodies[func].code.split_last()?;
    let params = (0..module.signature_of(func).params().len()).map(|param| Op::LocalGet(Local::new(param)));
    let fits = |&target: &FuncId| module.funcs[target].ty == module.funcs[func].ty && module.is_defined(target);
    call.callee().filter(fits).filter(|_| arguments.iter().copied().eq(params))
}
