//! Replaces the reads of globals that never change, and removes the writes to those that nothing reads.

use crate::Settings;
use ir::{ConstExpr, GlobalId, Item, Module, Op};

#[derive(Clone, Copy, Default)]
struct Usage {
    is_read: bool,
    changes: bool,
}

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let initial = |module: &Module, global: GlobalId| match module.globals[global].source.own() {
        Some(&ConstExpr::Const(ty, bits)) => Some(Op::Const(ty, bits)),
        _ => None,
    };
    let accesses = module.map_bodies(|_, body| {
        let access = |(at, &op): (usize, &Op)| match op {
            Op::GlobalGet(global) => Some((global, true)),
            Op::GlobalSet(global) if initial(module, global) != Some(body.code[at - 1]) => Some((global, false)),
            _ => None,
        };
        body.code.iter().enumerate().filter_map(access).collect::<Vec<_>>()
    });
    let mut usage = vec![Usage::default(); module.globals.id_limit()];
    for (global, is_read) in accesses.into_iter().flatten() {
        *if is_read { &mut usage[global].is_read } else { &mut usage[global].changes } = true;
    }
    let imported =
        module.globals.ids().iter().map(|&id| Item::Global(id)).filter(|&item| module.import(item).is_some());
    for item in imported.chain(module.exports.iter().map(|export| export.item)) {
        if let Item::Global(global) = item {
            usage[global] = Usage { is_read: true, changes: module.globals[global].ty.mutable };
        }
    }
    // Link facts know the addresses in globals, and would lose track of copies.
    let folds = module.link.is_none();
    let rewritten = |module: &Module, op: Op| match op {
        Op::GlobalGet(global) if folds && !usage[global].changes => initial(module, global),
        Op::GlobalSet(global) if !usage[global].is_read || !usage[global].changes => Some(Op::Drop),
        _ => None,
    };
    module.edit_bodies(|module, _, body| body.code.replace_ops(|op| rewritten(module, op)))
}
