//! Guesses where one call or load more would show in the run time, for the passes that trade time for size.

use ir::{Body, Module, Op};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heat {
    /// It leads to a trap or a throw.
    Cold,
    Ordinary,
    /// It is in a function that a loop calls, directly or not.
    Warm,
    /// It is in a loop, or in a long computation.
    Hot,
}

/// A function with fewer calls than one in this many ops is a computation, such as an unrolled hash function.
const CALL_SPACING: usize = 300;

/// Indexed by function, then by op.
pub fn heat_of_ops(module: &Module) -> Vec<Vec<Heat>> {
    let mut heat = module.map_bodies(|_, body| within(body));
    let calls = module.map_bodies(|func, body| {
        let calls = body.code.iter().zip(&heat[func]).filter_map(|(op, &heat)| Some((op.callee()?, heat)));
        calls.filter(|&(_, heat)| heat != Heat::Cold).collect::<Vec<_>>()
    });
    let from_loops = calls.iter().flatten().filter(|(_, heat)| *heat == Heat::Hot);
    let mut pending: Vec<_> = from_loops.map(|&(callee, _)| callee).collect();
    let mut is_warm = vec![false; heat.len()];
    while let Some(func) = pending.pop() {
        if !std::mem::replace(&mut is_warm[func], true) {
            heat[func].iter_mut().for_each(|heat| *heat = if *heat == Heat::Ordinary { Heat::Warm } else { *heat });
            pending.extend(calls[func].iter().map(|&(callee, _)| callee));
        }
    }
    heat
}

/// Marks the functions that hot code calls by name.
pub fn hot_callees(module: &Module) -> Vec<bool> {
    let callees = module.map_bodies(|_, body| {
        let hot = body.code.iter().zip(within(body)).filter(|&(_, heat)| heat == Heat::Hot);
        hot.filter_map(|(op, _)| op.callee()).collect::<Vec<_>>()
    });
    let mut is_hot = vec![false; callees.len()];
    callees.into_iter().flatten().for_each(|callee| is_hot[callee] = true);
    is_hot
}

fn within(body: &Body) -> Vec<Heat> {
    let calls = body.code.iter().filter(|op| op.is_call()).count();
    let outside_loops = if body.code.len() > CALL_SPACING * (calls + 1) { Heat::Hot } else { Heat::Ordinary };
    let (mut loops, mut is_doomed) = (0, false);
    let heat_of = |&op: &Op| {
        if op.is_control() {
            is_doomed = matches!(op, Op::Unreachable | Op::Throw(_) | Op::ThrowRef | Op::Rethrow(_));
            loops += usize::from(matches!(op, Op::End(label) if body.scopes[label].is_loop));
            loops -= usize::from(matches!(op, Op::Loop(_)));
        }
        match (is_doomed, loops) {
            (true, _) => Heat::Cold,
            (false, 0) => outside_loops,
            (false, _) => Heat::Hot,
        }
    };
    let mut heat: Vec<_> = body.code.iter().rev().map(heat_of).collect();
    heat.reverse();
    heat
}
