//! The code that has streamed through so far, and the means by which a rule changes its end.

use analysis::body::expression::Context;
use ir::{Code, Op};
use smallvec::SmallVec;

pub(super) struct Peephole<'a> {
    pub cx: Context<'a>,
    /// Whether to join two conditions into one. Engines then compute both as values, which is slower than two jumps.
    pub joins: bool,
    pub out: Code,
    /// Replacements that have yet to be fed in, last first, each with its origin.
    pub pending: SmallVec<[(Op, Option<u32>); 8]>,
    /// That of the arriving op.
    pub origin: Option<u32>,
}

/// A rule that has applied. Rules return `None` before they change anything.
pub(super) struct Applied;

impl Peephole<'_> {
    /// Replaces the arriving op, and the `count` ops before it.
    pub fn replace(&mut self, count: usize, ops: &[Op]) -> Option<Applied> {
        let taken = self.out.len() - count..self.out.len();
        for &op in ops.iter().rev() {
            let predecessor = taken.clone().rfind(|&at| succeeds(op, self.out[at]));
            self.pending.push((op, predecessor.map_or(self.origin, |at| self.out.origin(at))));
        }
        self.out.truncate(taken.start);
        Some(Applied)
    }

    /// Where the operand that ends at `end` begins.
    pub fn operand(&self, end: usize) -> Option<usize> {
        self.cx.operand_start(&self.out[..end])
    }
}

/// Whether `new` does the part of `old` that debug information is about: its trap, its variable or its branch.
fn succeeds(new: Op, old: Op) -> bool {
    use Op::*;
    matches!((new, old), (Load(..), Load(..)) | (LocalTee(_), LocalSet(_)) | (If(_) | BrIf(_), If(_)))
}
