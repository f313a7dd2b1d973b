//! Guesses where one call or load more would show in the run time, for the passes that trade time for size.

use super::expression::is_call;
use ir::{Body, Module, Op};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Heat {
    /// It leads to a trap or a throw.
    Cold,
    Ordinary,
    /// It is in a tight loop, in a small function that one calls, or in a long computation.
    Hot,
}

/// In a function of more ops than this, one call more does not show.
const SMALL: usize = 64;
/// A loop with this many calls spends its time in them.
const MANY_CALLS: usize = 5;
/// Code with fewer calls than one in this many ops is a computation, such as an unrolled hash function.
const CALL_SPACING: usize = 300;

/// The ops of a loop or a function that no inner loop holds.
#[derive(Default)]
struct Stretch {
    ops: usize,
    calls: usize,
    /// An interpreter's loop is long, but each turn is short.
    dispatches: bool,
}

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
    let (mut stretches, mut open, mut is_doomed) = (vec![Stretch::default()], vec![0], false);
    let stretch_of = |&op: &Op| {
        if op.is_control() {
            is_doomed = matches!(op, Op::Unreachable | Op::Throw(_) | Op::ThrowRef | Op::Rethrow(_));
            match op {
                Op::End(label) if body.scopes[label].is_loop => {
                    open.push(stretches.len());
                    stretches.push(Stretch::default());
                }
                Op::Loop(_) => drop(open.pop()),
                _ => {}
            }
        }
        let index = *open.last().filter(|_| !is_doomed)?;
        let stretch = &mut stretches[index];
        stretch.ops += 1;
        stretch.calls += usize::from(is_call(op));
        stretch.dispatches |= matches!(op, Op::BrTable(_));
        Some(index as u32)
    };
    let places: Vec<_> = body.code.iter().rev().map(stretch_of).collect();
    let heat_of = |(index, stretch): (usize, &Stretch)| {
        let is_tight_loop = index > 0 && (stretch.calls < MANY_CALLS || stretch.dispatches);
        if is_tight_loop || stretch.ops > CALL_SPACING * (stretch.calls + 1) { Heat::Hot } else { Heat::Ordinary }
    };
    let heats: Vec<_> = stretches.iter().enumerate().map(heat_of).collect();
    places.into_iter().rev().map(|place| place.map_or(Heat::Cold, |index| heats[index as usize])).collect()
}
