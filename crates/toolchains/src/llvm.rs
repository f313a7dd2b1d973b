//! The code that LLVM makes.

use ir::{BinOp, GlobalId, Item, Module, Op};

const STACK_POINTER: &str = "__stack_pointer";

/// The global that has the linker's name for it, or else one from which a function takes a frame and gives it back.
pub fn stack_pointer(module: &Module) -> Option<GlobalId> {
    const PROLOGUE: usize = 8;
    let exported = module.export(STACK_POINTER);
    let is_named = |item| exported == Some(item) || module.names.get(&item).is_some_and(|name| name == STACK_POINTER);
    let frame_source = |code: &[Op]| match *code {
        [Op::GlobalGet(global), Op::Const(_, size), Op::Binary(_, BinOp::Sub), ref rest @ ..] if size % 16 == 0 => {
            let mut sets = rest.iter().enumerate().filter(|(_, op)| **op == Op::GlobalSet(global));
            (sets.next()?.0 <= 1 && sets.next().is_some()).then_some(global)
        }
        _ => None,
    };
    let mut prologues = module.bodies.iter().flat_map(|body| (0..PROLOGUE).filter_map(|at| body.code.get(at..)));
    let named = module.globals.ids().iter().copied().find(|&id| is_named(Item::Global(id)));
    let linked = module.link.as_ref().and_then(|link| link.stack_pointer);
    linked.or(named).or_else(|| prologues.find_map(frame_source))
}
