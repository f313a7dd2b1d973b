//! Makes fuel follow the work that is really done.
//!
//! wasmi charges for all the code in a function, loop or `if` as it enters it, even for what a branch skips. So every
//! step of an interpreter would pay for its whole `switch`. A `loop` that never repeats, around the code that a branch
//! may skip, puts that charge off until the code runs.

use super::layout::lowered;
use ir::*;

/// Shorter functions are not worth the search.
const MIN_FUNCTION: usize = 200;
/// The ops between two charges.
const MIN_REGION: usize = 48;

struct Arm {
    label: Label,
    /// The height of the stack outside it.
    floor: usize,
    /// Where its own regions begin in the list of starts.
    first_start: usize,
}

struct Start {
    at: usize,
    /// The region is left out if it would be shorter.
    min_length: usize,
}

/// The ops to put before positions of `source`, in order. Their scopes are added to `out`.
pub(super) fn regions(module: &Module, source: &Body, out: &mut Body) -> Vec<(usize, Op)> {
    let (mut insertions, mut starts) = (Vec::new(), Vec::<Start>::new());
    if source.code.len() < MIN_FUNCTION {
        return insertions;
    }
    let mut arms = vec![Arm { label: Label::FUNCTION, floor: 0, first_start: 0 }];
    let mut height = 0;
    // The cases of a `switch` may each be short, but they add up.
    let mut is_case = vec![false; source.scopes.len()];
    source.jump_tables.iter().flatten().for_each(|&label| is_case[label] = true);
    for (at, &op) in source.code.iter().chain([&Op::End(Label::FUNCTION)]).enumerate() {
        let (pops, pushes) = module.arity(source, op);
        if let (true, Some(arm)) = (op.ends_arm(), arms.last()) {
            // Each region lasts to the end of its arm, and yields what the arm does.
            let starts = starts.drain(arm.first_start..).rev().filter(|start| at - start.at >= start.min_length);
            for (start, scope) in starts.zip(region_scope(source.scopes[arm.label]).into_iter().cycle()) {
                let label = out.add_scope(scope);
                insertions.extend([(start.at, Op::Loop(label)), (at, Op::End(label))]);
            }
            height = arm.floor;
            arms.pop_if(|_| op.closes().is_some());
        } else {
            height -= pops;
            arms.extend(op.opens().map(|label| Arm { label, floor: height, first_start: starts.len() }));
        }
        height += pushes;
        if let (Op::End(_) | Op::BrIf(_), Some(arm)) = (op, arms.last())
            && height == arm.floor
            && starts[arm.first_start..].last().is_none_or(|last| at >= last.at + MIN_REGION)
        {
            let min_length = if op.closes().is_some_and(|label| is_case[label]) { 2 } else { MIN_REGION };
            starts.push(Start { at: at + 1, min_length });
        }
    }
    insertions.sort_by_key(|&(at, _)| at);
    insertions
}

fn region_scope(arm: Scope) -> Option<Scope> {
    match (arm.ty, arm.results) {
        (_, 0) => Some(Scope { is_loop: true, ..Scope::VOID }),
        (BlockType::Type(ty), _) => Some(Scope { is_loop: true, ..Scope::yielding(lowered(ty)) }),
        _ => None,
    }
}
