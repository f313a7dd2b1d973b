//! Leaves a value on the stack, under whole statements and scopes, until it is read.
//!
//! ```text
//! local.set $x  S  local.get $x        local.tee $x  S
//! ```
//!
//! It comes late, since the passes on control flow want nothing under a scope.

use crate::settings::Settings;
use ir::{Body, FuncId, Local, Module, Op};

/// A `local.set` whose value could still lie on the stack.
#[derive(Clone, Copy)]
struct Waiting {
    at: usize,
    height: usize,
}

pub(crate) fn run(module: &Module, _: FuncId, body: &mut Body, _: &Settings) -> bool {
    let mut waiting: Vec<Waiting> = Vec::new();
    // For each local, its last write and the place of that in `waiting`.
    let mut writes = vec![(usize::MAX, 0); body.locals.len()];
    // For each open scope: the height of the stack below it, and how many sets wait outside it.
    let mut floors = vec![(0, 0)];
    let (mut height, mut changed) = (0, false);
    for at in 0..body.code.len() {
        let op = body.code[at];
        let (pops, pushes) = module.arity(body, op);
        let (floor, outside) = *floors.last().expect("the function's own floor stays");
        let base = if op.ends_arm() { floor } else { height - pops };
        if op.ends_arm() {
            waiting.truncate(outside);
            floors.pop();
        }
        while waiting.pop_if(|set| set.height > base).is_some() {}
        match op {
            Op::LocalSet(local) => {
                writes[local] = (at, waiting.len());
                waiting.push(Waiting { at, height: base });
            }
            Op::LocalTee(local) => writes[local] = (at, 0),
            Op::LocalGet(local) => {
                let (write, place) = writes[local];
                if let Some(&set) = waiting.get(place).filter(|set| set.at == write && place >= outside)
                    && keep(body, local, set, at, height)
                {
                    waiting.truncate(place);
                    changed = true;
                }
            }
            _ if op.opens().is_some() || op.divides().is_some() => floors.push((base, waiting.len())),
            _ => {}
        }
        height = base + pushes;
    }
    if changed {
        body.code.remove_nops();
    }
    changed
}

/// One operand may lie above the value, if the operator that takes both can take them the other way round.
fn keep(body: &mut Body, local: Local, set: Waiting, read: usize, height: usize) -> bool {
    match (height - set.height, body.code.get_mut(read + 1)) {
        (0, _) => {}
        (1, Some(Op::Binary(_, operator))) if let Some(mirrored) = operator.mirrored() => *operator = mirrored,
        _ => return false,
    }
    (body.code[set.at], body.code[read]) = (Op::LocalTee(local), Op::Nop);
    true
}
