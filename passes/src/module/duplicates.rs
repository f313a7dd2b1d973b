//! Keeps one of several identical functions, and bypasses those that only hand their arguments on.
//!
//! An export keeps its own function, since hosts can compare them.

use crate::Settings;
use analysis::body::likeness::alike_funcs;
use ir::{ConstExpr, FuncId, Id, Item, ItemMap, Local, Module, Op};

pub(crate) fn run(module: &mut Module, settings: &Settings) -> bool {
    let pinned = pinned_items(module);
    let is_free = |&func: &FuncId| !pinned[Item::Func(func)];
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

/// What is exported, or named where [`redirect`] does not reach.
fn pinned_items(module: &Module) -> ItemMap<bool> {
    let mut pinned = ItemMap::default();
    let mut pin = |item: Item| pinned[item] = true;
    module.exports.iter().for_each(|export| pin(export.item));
    let holders = module.items().filter(|item| matches!(item, Item::Table(_) | Item::Global(_)));
    holders.for_each(|item| module.for_each_use(item, &mut pin));
    let entries = module.elems.iter().flat_map(|(_, elem)| &elem.items);
    entries.filter(|entry| matches!(entry, ConstExpr::Compound(_))).for_each(|entry| entry.for_each_use(&mut pin));
    pinned
}

fn redirect(module: &mut Module, replacements: &[FuncId]) {
    let redirected = |mut op: Op| {
        let (Op::Call(func) | Op::ReturnCall(func) | Op::RefFunc(func)) = &mut op else { return None };
        (std::mem::replace(func, replacements[*func]) != *func).then_some(op)
    };
    module.edit_bodies(|_, _, body| body.code.replace_ops(redirected));
    let entries = module.elems.iter_mut().flat_map(|(_, elem)| &mut elem.items);
    let entries = entries.filter_map(|entry| if let ConstExpr::Func(func) = entry { Some(func) } else { None });
    entries.chain(&mut module.start).for_each(|func| *func = replacements[*func]);
}

fn thunk_target(module: &Module, func: FuncId) -> Option<FuncId> {
    let (call, arguments) = module.bodies[func].code.split_last()?;
    let params = (0..module.signature_of(func).params().len()).map(|param| Op::LocalGet(Local::new(param)));
    let fits = |&target: &FuncId| module.funcs[target].ty == module.funcs[func].ty && module.is_defined(target);
    call.callee().filter(fits).filter(|_| arguments.iter().copied().eq(params))
}
