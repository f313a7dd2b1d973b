//! Rewrites short runs of ops.
//!
//! The code streams through. A rule sees the op that arrives and the code before it, takes some of that code back,
//! and feeds its replacement in again, so one sweep reaches a fixed point. Every rule keeps traps, adds no terminator,
//! and makes the code shorter or brings it closer to one form: constants on the right, `add` rather than `sub`.

mod arithmetic;
mod conditions;
mod control;
mod memory;
mod stack;

use crate::Settings;
use analysis::body::expression::Context;
use ir::{Body, Code, FuncId, Module, Op};
use smallvec::SmallVec;

struct Peephole<'a> {
    cx: Context<'a>,
    /// Whether to join two conditions into one. Engines then compute both as values, which is slower than two jumps.
    joins: bool,
    out: Code,
    /// Replacements that have yet to be fed in, last first, each with its origin.
    pending: SmallVec<[(Op, Option<u32>); 8]>,
    /// That of the arriving op.
    origin: Option<u32>,
}

/// A rule that has applied. Rules return `None` before they change anything.
struct Applied;

pub(crate) fn run(module: &Module, _: FuncId, body: &mut Body, settings: &Settings) -> bool {
    let out = Code::with_capacity(body.code.len());
    let mut peephole = Peephole {
        cx: Context { module, body },
        joins: settings.trades_time_for_bytes(),
        out,
        pending: SmallVec::new(),
        origin: None,
    };
    let mut changed = false;
    for (at, &first) in body.code.iter().enumerate() {
        let mut next = Some((first, body.code.origin(at)));
        while let Some((op, origin)) = next {
            peephole.origin = origin;
            match peephole.rewrite(op) {
                Some(Applied) => changed = true,
                None => peephole.out.push_from(op, origin),
            }
            next = peephole.pending.pop();
        }
    }
    if changed {
        body.code = peephole.out;
    }
    changed
}

impl Peephole<'_> {
    #[inline]
    fn rewrite(&mut self, op: Op) -> Option<Applied> {
        match op {
            Op::Unary(ty, operator) => self.unary(ty, operator),
            Op::Binary(ty, operator) => self.binary(ty, operator),
            Op::Load(access, at) => self.load(access, at),
            Op::Store(access, at) => self.store(access, at),
            Op::MemoryCopy(to, from) => self.copy(to, from),
            Op::LocalGet(_) | Op::LocalSet(_) | Op::LocalTee(_) | Op::GlobalSet(_) => self.variable(op),
            Op::Drop => self.drop(),
            Op::Select(_) => self.condition(op).or_else(|| self.select(op)),
            Op::If(_) => self.condition(op),
            Op::BrIf(target) => self.condition(op).or_else(|| self.join_branches(target)),
            Op::Else(label) => self.first_arm(label),
            Op::End(label) => self.last_arm(label),
            _ => None,
        }
    }

    /// Replaces the arriving op, and the `count` ops before it.
    fn replace(&mut self, count: usize, ops: &[Op]) -> Option<Applied> {
        let taken = self.out.len() - count..self.out.len();
        for &op in ops.iter().rev() {
            let predecessor = taken.clone().rfind(|&at| succeeds(op, self.out[at]));
            self.pending.push((op, predecessor.map_or(self.origin, |at| self.out.origin(at))));
        }
        self.out.truncate(taken.start);
        Some(Applied)
    }

    /// Where the operand that ends at `end` begins.
    fn operand(&self, end: usize) -> Option<usize> {
        self.cx.operand_start(&self.out[..end])
    }
}

/// Whether `new` does the part of `old` that debug information is about: its trap, its variable or its branch.
fn succeeds(new: Op, old: Op) -> bool {
    use Op::*;
    matches!((new, old), (Load(..), Load(..)) | (LocalTee(_), LocalSet(_)) | (If(_) | BrIf(_), If(_)))
}
