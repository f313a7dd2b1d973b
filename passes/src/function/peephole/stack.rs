//! Rules for variables and dropped values.

use super::stream::{Applied, Peephole};
use ir::BinOp;
use ir::Op::{self, *};

impl Peephole<'_> {
    #[inline]
    pub(super) fn variable(&mut self, op: Op) -> Option<Applied> {
        match (*self.out.last()?, op) {
            (LocalSet(a), LocalGet(b)) if a == b => self.replace(1, &[LocalTee(a)]),
            (LocalSet(copy), LocalGet(a)) => match *self.out {
                [.., LocalGet(b) | LocalTee(b), _] if a == b && self.cx.body.locals[a] == self.cx.body.locals[copy] => {
                    self.replace(1, &[LocalTee(copy)])
                }
                _ => None,
            },
            (LocalGet(a), LocalSet(b)) if a == b => self.replace(1, &[]),
            (GlobalGet(a), GlobalSet(b)) if a == b && !self.cx.module.globals[a].ty.shared => self.replace(1, &[]),
            (LocalGet(a) | LocalTee(a), LocalTee(b)) if a == b => self.replace(0, &[]),
            (LocalTee(a), LocalSet(b)) if a == b => self.replace(1, &[op]),
            _ => None,
        }
    }

    /// Statements may lie between a value and its `drop`.
    pub(super) fn drop(&mut self) -> Option<Applied> {
        let producer = self.cx.producer(&self.out)?;
        let operands = match self.out[..=producer] {
            [.., LocalTee(local)] => {
                self.out[producer] = LocalSet(local);
                return self.replace(0, &[]);
            }
            [.., Const(_, 1.. | ..-1), Binary(_, BinOp::DivS | BinOp::DivU | BinOp::RemS | BinOp::RemU)] => 2,
            [.., op] if !op.is_control() && self.cx.module.effects(op).is_removable() => self.cx.arity(op).0,
            _ => return None,
        };
        self.out.remove(producer..producer + 1);
        self.pending.extend(std::iter::repeat_n((Drop, self.origin), operands));
        Some(Applied)
    }
}
