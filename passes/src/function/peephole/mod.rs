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
mod stream;

use crate::settings::Settings;
use analysis::body::expression::Context;
use ir::{Body, Code, FuncId, Module, Op};
use smallvec::SmallVec;
use stream::{Applied, Peephole};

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
}
