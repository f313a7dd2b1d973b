//! A sequence of ops.

use crate::op::Op;
use crate::settled::Settled;
use std::ops::{Deref, DerefMut, Range};

/// Ops in execution order, each with the input offset that it came from, if that is tracked.
///
/// Between passes, nothing follows a terminator in its arm, so the operand stack can be simulated exactly.
#[derive(Clone, Debug, Default)]
pub struct Code {
    ops: Vec<Op>,
    /// Parallel to `ops`, but it may stop short. Untracked code leaves it empty and pays nothing.
    origins: Vec<u32>,
    /// Counts only while `is_settled`, which every way to change the ops clears.
    settled: Settled,
    is_settled: bool,
}

/// No instruction is at offset 0 of a module.
const UNKNOWN: u32 = 0;

impl Code {
    pub fn with_capacity(capacity: usize) -> Code {
        Code { ops: Vec::with_capacity(capacity), ..Code::default() }
    }

    /// Which passes have seen these ops.
    pub fn settled(&self) -> Settled {
        if self.is_settled { self.settled } else { Settled::default() }
    }

    pub(crate) fn settle(&mut self, settled: Settled) {
        (self.settled, self.is_settled) = (settled, true);
    }

    #[inline]
    fn ops_mut(&mut self) -> &mut Vec<Op> {
        self.is_settled = false;
        &mut self.ops
    }

    /// The op's offset in the input file.
    #[inline]
    pub fn origin(&self, at: usize) -> Option<u32> {
        self.origins.get(at).copied().filter(|&origin| origin != UNKNOWN)
    }

    #[inline]
    pub fn push(&mut self, op: Op) {
        self.ops_mut().push(op);
    }

    #[inline]
    pub fn push_from(&mut self, op: Op, origin: Option<u32>) {
        if let Some(origin) = origin {
            self.origins.resize(self.ops.len(), UNKNOWN);
            self.origins.push(origin);
        }
        self.ops_mut().push(op);
    }

    pub fn copy_from(&mut self, source: &Code, range: Range<usize>) {
        if range.start < source.origins.len() {
            self.origins.resize(self.ops.len(), UNKNOWN);
            self.origins.extend(&source.origins[range.start..range.end.min(source.origins.len())]);
        }
        self.ops_mut().extend_from_slice(&source.ops[range]);
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.ops_mut().truncate(len);
        self.origins.truncate(len);
    }

    /// Takes time in proportion to what follows `range`. For many changes use [`Edits`](crate::Edits).
    pub fn remove(&mut self, range: Range<usize>) {
        let tracked = self.origins.len();
        self.origins.drain(range.start.min(tracked)..range.end.min(tracked));
        self.ops_mut().drain(range);
    }

    /// Moves the ops of `range` from `middle` onwards in front of the others.
    pub fn rotate(&mut self, range: Range<usize>, middle: usize) {
        if range.start < self.origins.len() {
            self.origins.resize(self.ops.len(), UNKNOWN);
            self.origins[range.clone()].rotate_left(middle - range.start);
        }
        self.ops_mut()[range.clone()].rotate_left(middle - range.start);
    }

    /// Replaces each op for which `map` gives another. Returns whether there were any.
    pub fn replace_ops(&mut self, map: impl Fn(Op) -> Option<Op>) -> bool {
        let mut changed = false;
        for op in self.ops_mut() {
            if let Some(new) = map(*op) {
                *op = new;
                changed = true;
            }
        }
        changed
    }

    pub fn remove_nops(&mut self) {
        let mut ops = self.ops.iter();
        self.origins.retain(|_| !matches!(ops.next(), Some(Op::Nop)));
        self.ops_mut().retain(|op| !matches!(op, Op::Nop));
    }

    pub fn shrink_to_fit(&mut self) {
        self.ops.shrink_to_fit();
        self.origins.shrink_to_fit();
    }

    pub fn forget_origins(&mut self) {
        self.origins = Vec::new();
    }
}

impl Deref for Code {
    type Target = [Op];
    #[inline]
    fn deref(&self) -> &[Op] {
        &self.ops
    }
}

impl DerefMut for Code {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Op] {
        self.ops_mut()
    }
}

impl FromIterator<Op> for Code {
    fn from_iter<I: IntoIterator<Item = Op>>(ops: I) -> Code {
        Code { ops: ops.into_iter().collect(), ..Code::default() }
    }
}

impl Extend<Op> for Code {
    fn extend<I: IntoIterator<Item = Op>>(&mut self, ops: I) {
        self.ops_mut().extend(ops);
    }
}
