//! Recognizes the slots of a function's own frame on the linker's stack.

use analysis::flow::{Flow, Value};
use ir::*;

/// A longer chain of additions is not followed.
const MAX_STEPS: usize = 16;

/// If `address` is at a fixed distance from the function's one read of the stack pointer, that read and the distance.
pub(crate) fn slot(module: &Module, func: FuncId, flow: &Flow, mut address: Value) -> Option<(Value, i64)> {
    let (code, read) = (&module.bodies[func].code, Op::GlobalGet(module.link.as_ref()?.stack_pointer?));
    let mut distance = 0i64;
    for _ in 0..MAX_STEPS {
        let Value::Result(at) = address else { return None };
        match (code[at as usize], flow.operands(at as usize)) {
            (op, _) if op == read => {
                return (code.iter().filter(|&&op| op == read).count() == 1).then_some((address, distance));
            }
            (Op::Binary(_, operator @ (BinOp::Add | BinOp::Sub)), &[base, step]) => {
                (address, distance) = (base, operator.apply(Ty::I64, distance, flow.constant(step)?)?);
            }
            _ => return None,
        }
    }
    None
}

/// Marks the ops that may run in the same call as the one at `position`. Those before it are all taken to.
pub(crate) fn on_a_path_with(body: &Body, position: usize) -> Vec<bool> {
    let mut loops = Vec::new();
    for (at, &op) in body.code[..position].iter().enumerate() {
        loops.extend(if let Op::Loop(label) = op { Some((label, at)) } else { None });
        loops.pop_if(|(label, _)| op.closes() == Some(*label));
    }
    let start = loops.first().map_or(position, |&(_, at)| at);
    let (mut marks, mut is_reached) = (vec![true; body.code.len()], true);
    // Whether something has gone to the end of each scope, or to its other arm.
    let (mut is_left, mut is_forked) = (vec![false; body.scopes.len()], vec![false; body.scopes.len()]);
    for (at, &op) in body.code.iter().enumerate().skip(start) {
        match op {
            Op::If(label) => is_forked[label] = is_reached,
            Op::Else(label) => {
                is_left[label] |= is_reached;
                is_reached = std::mem::take(&mut is_forked[label]);
            }
            Op::End(label) => is_reached |= is_forked[label] || is_left[label] && !body.scopes[label].is_loop,
            Op::Catch(..) | Op::Delegate(..) | Op::Try(_) | Op::TryTable(..) => return vec![true; body.code.len()],
            _ => body.for_each_target(op, |label| is_left[label] |= is_reached),
        }
        marks[at] = is_reached;
        is_reached &= !op.is_terminator();
    }
    marks
}
