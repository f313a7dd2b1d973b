//! Moves the value of a `local.set` to the first `local.get`, or leaves it on the stack until then.
//!
//! ```text
//! E  local.set $x  ..  local.get $x        ..  E  local.tee $x
//! ```
//!
//! `coalesce` removes the `local.tee` if nothing else reads the value.

use crate::settings::Settings;
use analysis::body::expression::Context;
use analysis::body::uses::count_locals;
use ir::{Body, Code, FuncId, Kinds, Local, Module, Op};

/// How many ops a value may pass.
const REACH: usize = 96;

struct Usage {
    gets: u32,
    /// Where in the input the last `local.set` ends, until the value is first read.
    pending: Option<usize>,
}

struct Sinker<'a> {
    cx: Context<'a>,
    out: Code,
}

pub(crate) fn run(module: &Module, _: FuncId, body: &mut Body, _: &Settings) -> bool {
    let mut usage: Vec<_> =
        count_locals(body, Kinds::LOCAL_READ).into_iter().map(|gets| Usage { gets, pending: None }).collect();
    let mut sinker = Sinker { cx: Context { module, body }, out: Code::with_capacity(body.code.len()) };
    let (mut changed, mut last_barrier) = (false, 0);
    for (at, &op) in body.code.iter().enumerate() {
        let mut op = op;
        match op {
            Op::LocalSet(local) | Op::LocalTee(local) if usage[local].gets == 0 => {
                changed = true;
                if op == Op::LocalTee(local) {
                    continue;
                }
                op = Op::Drop;
            }
            Op::LocalSet(local) => usage[local].pending = Some(at),
            Op::LocalTee(local) => usage[local].pending = None,
            Op::LocalGet(local) => {
                let Usage { gets, pending } = &mut usage[local];
                let is_only_read = *gets == 1;
                let is_near =
                    pending.take().is_some_and(|set| at - set <= REACH && (is_only_read || set >= last_barrier));
                if is_near && sinker.sink(local, is_only_read).is_some() {
                    changed = true;
                    continue;
                }
            }
            Op::Block(_) => {}
            _ if op.is_control() => last_barrier = at,
            _ => {}
        }
        sinker.out.push_from(op, body.code.origin(at));
    }
    if changed {
        body.code = sinker.out;
    }
    changed
}

/// What lies between a `local.set` and the read.
struct Passage {
    set: usize,
    /// Whether a path from the set may miss the read.
    may_miss: bool,
}

impl Sinker<'_> {
    /// A read of `local` arrives. Where it is the only one and the set dominates it, nothing else needs the set.
    fn sink(&mut self, local: Local, is_only_read: bool) -> Option<()> {
        let Passage { set, may_miss } = self.passage(local)?;
        let (cx, end) = (self.cx, self.out.len());
        let between = &self.out[set + 1..];
        let assignment = if is_only_read { Op::Nop } else { Op::LocalTee(local) };
        let can_move = |&start: &usize| {
            let value = &self.out[start..set + usize::from(!is_only_read)];
            (!may_miss || cx.is_idle(value)) && cx.commute(value, between)
        };
        let assigned_at = if let Some(start) = cx.operand_start(&self.out[..set]).filter(can_move) {
            self.out.rotate(start..end, set + 1);
            end - 1
        } else if self.is_balanced(between) && between.iter().all(|op| !op.is_control()) {
            set
        } else {
            return None;
        };
        self.out[assigned_at] = assignment;
        if is_only_read {
            self.out.remove(assigned_at..assigned_at + 1);
        }
        Some(())
    }

    /// Finds the set, if it dominates the read and runs as often.
    fn passage(&self, local: Local) -> Option<Passage> {
        let (mut depth, mut may_miss, mut is_other_arm) = (0, false, false);
        for (at, &op) in self.out.iter().enumerate().rev().take(REACH) {
            match op {
                Op::LocalSet(written) if written == local && depth == 0 && !is_other_arm => {
                    return Some(Passage { set: at, may_miss });
                }
                _ if op.local() == Some(local) => return None,
                _ if op.closes().is_some() => depth += 1,
                _ if depth > 0 => depth -= usize::from(op.opens().is_some()),
                Op::If(_) => (may_miss, is_other_arm) = (true, false),
                Op::Else(_) => is_other_arm = true,
                Op::Loop(_) | Op::Try(_) | Op::TryTable(..) | Op::Catch(..) => return None,
                _ => {}
            }
        }
        None
    }

    /// Whether `code` leaves the stack as it finds it.
    fn is_balanced(&self, code: &[Op]) -> bool {
        let step = |height: usize, &op: &Op| {
            let (pops, pushes) = self.cx.arity(op);
            Some(height.checked_sub(pops)? + pushes)
        };
        code.iter().try_fold(0, step) == Some(0)
    }
}
