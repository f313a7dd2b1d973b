//! Guesses how often each op runs, for the passes that trade time for size.

use ir::{Body, Module, Op};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Heat {
    /// It leads to a trap or a throw.
    Cold,
    Ordinary,
    /// It is in a loop, or in a small function that a loop calls.
    Hot,
}

/// In a function of more ops than this, one call more does not show.
const SMALL: usize = 100;

/// Indexed by function, then by op.
pub(crate) fn heat_of_ops(module: &Module) -> Vec<Vec<Heat>> {
    let mut heat = module.map_bodies(|_, body| within(body));
    let mut pending: Vec<_> = module.defined_funcs().collect();
    let mut is_hot = vec![false; heat.len()];
    while let Some(caller) = pending.pop() {
        for (at, op) in module.bodies[caller].code.iter().enumerate() {
            let Some(callee) = op.callee().filter(|_| heat[caller][at] == Heat::Hot) else { continue };
            if module.bodies[callee].code.len() <= SMALL && !std::mem::replace(&mut is_hot[callee], true) {
                heat[callee].iter_mut().filter(|heat| **heat == Heat::Ordinary).for_each(|heat| *heat = Heat::Hot);
                pending.push(callee);
            }
        }
    }
    heat
}

fn within(body: &Body) -> Vec<Heat> {
    let (mut loops, mut is_doomed) = (0, false);
    let heat_of = |&op: &Op| {
        match op {
            Op::End(label) if body.scopes[label].is_loop => loops += 1,
            Op::Loop(_) => loops -= 1,
            _ => {}
        }
        if op.is_control() {
            is_doomed = matches!(op, Op::Unreachable | Op::Throw(_) | Op::ThrowRef | Op::Rethrow(_));
        }
        match (is_doomed, loops) {
            (true, _) => Heat::Cold,
            (false, 0) => Heat::Ordinary,
            (false, _) => Heat::Hot,
        }
    };
    let mut heat: Vec<_> = body.code.iter().rev().map(heat_of).collect();
    heat.reverse();
    heat
}
