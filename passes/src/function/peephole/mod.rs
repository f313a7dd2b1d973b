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

use crate::analysis::expression::Context;
use ir::{Body, Code, FuncId, Module, Op};
use smallvec::SmallVec;

struct Peephole<'a> {
    cx: Context<'a>,
    out: Code,
    /// Replacements that have yet to be fed in, last first.
    pending: SmallVec<[Op; 8]>,
}

/// A rule that has applied. Rules return `None` before they change anything.
struct Applied;

pub(crate) fn run(module: &Module, _: FuncId, body: &mut Body) -> bool {
    let out = Code::with_capacity(body.code.len());
    let mut peephole = Peephole { cx: Context { module, body }, out, pending: SmallVec::new() };
    let mut changed = false;
    for (at, &first) in body.code.iter().enumerate() {
        let mut next = Some(first);
        while let Some(op) = next {
            match peephole.rewrite(op) {
                Some(Applied) => changed = true,
                None => peephole.out.push_from(op, body.code.origin(at)),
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
        self.out.truncate(self.out.len() - count);
        self.pending.extend(ops.iter().rev().copied());
        Some(Applied)
    }

    /// Where the operand that ends at `end` begins.
    fn operand(&self, end: usize) -> Option<usize> {
        self.cx.operand_start(&self.out[..end])
    }
}
