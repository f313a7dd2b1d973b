//! The edits that make a body do only what an analysis has found that it does.

use ir::*;

/// Replaces the condition of the `if`, `br_if` or `select` at `at`. Returns whether it was not a constant already.
pub(super) fn decide(code: &[Op], edits: &mut Edits, at: usize, holds: bool) -> bool {
    let is_open = !matches!(code[at - 1], Op::Const(..));
    if is_open {
        edits.insert_before(at, Op::Drop);
        edits.insert_before(at, Op::i32(holds.into()));
    }
    is_open
}

/// Sends the cases of a `br_table` that are never chosen to one that is. Returns whether there were any.
pub(super) fn keep_targets(targets: &mut [Label], chosen: &[Label]) -> bool {
    let mut changed = false;
    for target in targets.iter_mut().filter(|target| !chosen.contains(target)) {
        *target = chosen[0];
        changed = true;
    }
    changed
}

/// Replaces the op at `at` by others, which are not given its operands.
pub(super) fn replace(edits: &mut Edits, at: usize, operands: usize, ops: impl IntoIterator<Item = Op>) {
    for op in std::iter::repeat_n(Op::Drop, operands).chain(ops) {
        edits.insert_before(at, op);
    }
    edits.replace(at, Op::Nop);
}
