//! Rules for comparisons, and for values of which only the truth matters.

use super::stream::{Applied, Peephole};
use analysis::body::expression::{NOT, is_boolean};
use analysis::cost;
use ir::BinOp::{self, *};
use ir::Op::{Address, Binary, Const, Unary};
use ir::UnOp::*;
use ir::{Op, Ty};

impl Peephole<'_> {
    /// An `eqz` arrives.
    pub(super) fn is_zero(&mut self, ty: Ty) -> Option<Applied> {
        match *self.out {
            [.., Address(_, bits, _)] => self.replace(1, &[Op::i32((bits == 0).into())]),
            [.., last, NOT] if is_boolean(last) => self.replace(1, &[]),
            [.., Binary(of, operator)] if let Some(negated) = operator.negated() => {
                self.replace(1, &[Binary(of, negated)])
            }
            [.., Binary(_, Sub | Xor)] => self.replace(1, &[Binary(ty, Eq)]),
            [.., Const(_, step), Binary(_, Add)] => {
                self.replace(2, &[Const(ty, ty.wrap(step.wrapping_neg())), Binary(ty, Eq)])
            }
            [.., Unary(from, ExtendS | ExtendU)] => self.replace(1, &[Unary(from, Eqz)]),
            [.., Binary(Ty::I32, operator @ (And | Or))] => self.de_morgan(operator),
            _ => None,
        }
    }

    /// `!(a & b)` is `!a | !b`, where both are truth values that negate for free.
    fn de_morgan(&mut self, operator: BinOp) -> Option<Applied> {
        let negated = |code: &[Op]| match *code {
            [.., before, NOT] if is_boolean(before) => Some(Op::Nop),
            [.., Binary(ty, comparison)] => Some(Binary(ty, comparison.negated()?)),
            _ => None,
        };
        let end = self.out.len() - 1;
        let (right, middle) = (negated(&self.out[..end])?, self.operand(end)?);
        self.out[middle - 1] = negated(&self.out[..middle]).filter(|&op| op != Op::Nop)?;
        self.replace(
            2,
            &[right, Binary(Ty::I32, if operator == And { Or } else { And })][usize::from(right == Op::Nop)..],
        )
    }

    /// `right` is the last op so far.
    pub(super) fn compare_with(&mut self, ty: Ty, operator: BinOp, right: i64) -> Option<Applied> {
        let with = |operator, bits: i64| [Const(ty, ty.wrap(bits)), Binary(ty, operator)];
        let (least, most) = (ty.wrap(1 << (ty.bits() - 1)), (ty.unsigned(-1) >> 1) as i64);
        let always = |answer: bool| [Op::Drop, Op::i32(answer.into())];
        match (operator, right) {
            (Eq | LeU, 0) | (LtU, 1) => self.replace(1, &[Unary(ty, Eqz)]),
            (Ne | GtU, 0) | (GeU, 1) => self.replace(1, &[Unary(ty, Eqz), NOT]),
            (GeU, 0) | (LeU, -1) => self.replace(1, &always(true)),
            (LtU, 0) | (GtU, -1) => self.replace(1, &always(false)),
            (GeS | LtS, _) if right == least => self.replace(1, &always(operator == GeS)),
            (LeS | GtS, _) if right == most => self.replace(1, &always(operator == LeS)),
            (GtS, -1) => self.replace(1, &with(GeS, 0)),
            (LeS, -1) => self.replace(1, &with(LtS, 0)),
            (LtS, 1) => self.replace(1, &with(LeS, 0)),
            (GeS, 1) => self.replace(1, &with(GtS, 0)),
            (Eq | Ne, _) => self.equals(ty, operator, right),
            _ => {
                let (other, step) = match operator {
                    LtS => (LeS, -1),
                    LtU => (LeU, -1),
                    GeS => (GtS, -1),
                    GeU => (GtU, -1),
                    LeS => (LtS, 1),
                    LeU => (LtU, 1),
                    GtS => (GeS, 1),
                    _ => (GeU, 1),
                };
                let bound = ty.wrap(right.wrapping_add(step));
                (cost::signed(bound) < cost::signed(right)).then(|| self.replace(1, &with(other, bound)))?
            }
        }
    }

    fn equals(&mut self, ty: Ty, operator: BinOp, right: i64) -> Option<Applied> {
        let with = |bits: i64| [Const(ty, ty.wrap(bits)), Binary(ty, operator)];
        match self.out[..self.out.len() - 1] {
            [.., Const(_, step), Binary(_, Add)] => self.replace(3, &with(right.wrapping_sub(step))),
            [.., Const(_, mask), Binary(_, Xor)] => self.replace(3, &with(right ^ mask)),
            [.., Const(_, mask), Binary(_, And)] if mask == right && ty.unsigned(mask).is_power_of_two() => {
                self.replace(1, &[Unary(ty, Eqz), NOT][..if operator == Eq { 2 } else { 1 }])
            }
            [.., last] if right == 1 && is_boolean(last) => self.replace(1, &[NOT][..usize::from(operator == Ne)]),
            _ => None,
        }
    }

    /// `user` arrives, and asks only whether its last operand is zero.
    pub(super) fn condition(&mut self, user: Op) -> Option<Applied> {
        match *self.out {
            [.., Address(_, bits, _)] => self.replace(1, &[Op::i32((bits != 0).into()), user]),
            [.., NOT, NOT] => self.replace(2, &[user]),
            [.., Const(_, step), Binary(Ty::I32, Add)] => {
                let other = Const(Ty::I32, Ty::I32.wrap(-step));
                self.replace(2, &[other, Binary(Ty::I32, Ne), user])
            }
            [.., Const(_, bit), Binary(Ty::I32, And)] if bit == i32::MIN.into() => {
                self.replace(2, &[Op::i32(0), Binary(Ty::I32, LtS), user])
            }
            [.., NOT, NOT, Binary(Ty::I32, Or)] => self.replace(3, &[Binary(Ty::I32, Or), user]),
            [.., Binary(Ty::I32, Or)] => {
                let right = self.operand(self.out.len() - 1)?;
                self.out[..right].ends_with(&[NOT, NOT]).then(|| self.out.remove(right - 2..right))?;
                self.replace(0, &[user])
            }
            _ => None,
        }
    }
}
