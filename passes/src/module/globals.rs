//! Replaces the reads of globals that never change, and removes the writes that nothing reads or that change nothing.

use crate::settings::Settings;
use ir::{ConstExpr, GlobalId, Item, Module, Op};

#[derive(Clone, Copy, Default)]
struct Usage {
    is_read: bool,
    changes: bool,
}

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    // A global may hold an address, and its copy in the code would be a plain number to the link facts.
    module.forget_link();
    let usage = usage(module);
    module.edit_bodies(|module, _, body| {
        body.code.replace_ops(|op| match op {
            Op::GlobalGet(global) if !usage[global].changes => initial_value(module, global),
            _ => without_dead_write(op, &usage),
        })
    })
}

pub(crate) fn remove_writes(module: &mut Module, _: &Settings) -> bool {
    let usage = usage(module);
    module.edit_bodies(|_, _, body| body.code.replace_ops(|op| without_dead_write(op, &usage)))
}

fn without_dead_write(op: Op, usage: &[Usage]) -> Option<Op> {
    match op {
        Op::GlobalSet(global) if !usage[global].is_read || !usage[global].changes => Some(Op::Drop),
        _ => None,
    }
}

fn initial_value(module: &Module, global: GlobalId) -> Option<Op> {
    match *module.globals[global].source.own()? {
        ConstExpr::Const(ty, bits) => Some(Op::Const(ty, bits)),
        _ => None,
    }
}

/// Indexed by global.
fn usage(module: &Module) -> Vec<Usage> {
    let accesses = module.map_bodies(|_, body| {
        let (mut reads, mut changes) = (Vec::new(), Vec::new());
        for (at, &op) in body.code.iter().enumerate() {
            match op {
                Op::GlobalGet(global) => reads.push(global),
                Op::GlobalSet(global) if initial_value(module, global) != Some(body.code[at - 1]) => {
                    changes.push(global)
                }
                _ => {}
            }
        }
        (reads, changes)
    });
    let mut usage = vec![Usage::default(); module.globals.id_limit()];
    for (reads, changes) in accesses {
        reads.into_iter().for_each(|global| usage[global].is_read = true);
        changes.into_iter().for_each(|global| usage[global].changes = true);
    }
    let imported = module.globals.iter().filter(|(_, global)| global.source.import().is_some());
    let exported = module.exports.iter().map(|export| export.item);
    for item in imported.map(|(id, _)| Item::Global(id)).chain(exported) {
        if let Item::Global(global) = item {
            usage[global] = Usage { is_read: true, changes: module.globals[global].ty.mutable };
        }
    }
    usage
}
