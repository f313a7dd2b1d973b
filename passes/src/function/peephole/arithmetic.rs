//! Rules for numeric operators.

use super::stream::{Applied, Peephole};
use analysis::cost;
use ir::BinOp::{self, *};
use ir::Op::{Address, Binary, Const, Load, Unary};
use ir::UnOp::{self, *};
use ir::{Access, Features, Op, Ty};

impl Peephole<'_> {
    pub(super) fn unary(&mut self, ty: Ty, operator: UnOp) -> Option<Applied> {
        let to = operator.result(ty);
        match (*self.out.last()?, operator) {
            (Const(_, bits), _) => {
                let result = operator.apply(ty, bits)?;
                let is_shorter = cost::constant(to, result) <= cost::constant(ty, bits) + 1;
                is_shorter.then(|| self.replace(1, &[Const(to, result)]))?
            }
            (_, Eqz) => self.is_zero(ty),
            (Unary(_, ExtendS | ExtendU), Wrap) | (Unary(_, Reinterpret(_)), Reinterpret(_)) => self.replace(1, &[]),
            (Unary(_, Neg), Neg) => self.replace(1, &[]),
            (Unary(_, Neg | Abs), Abs) => self.replace(1, &[Unary(ty, Abs)]),
            (Unary(_, Extend8), Extend8 | Extend16 | Extend32) | (Unary(_, Extend16), Extend16) => self.replace(0, &[]),
            (Unary(_, Wrap), ExtendS) if self.has_sign_extension() => self.replace(1, &[Unary(to, Extend32)]),
            (Unary(_, ExtendU), Extend32) => self.replace(1, &[Unary(Ty::I32, ExtendS)]),
            (Binary(_, inner), Wrap) => self.narrow(inner),
            (Load(access, at), _) => self.replace(1, &[Load(converted(access, operator)?, at)]),
            _ => None,
        }
    }

    /// Wraps the operands of the last op instead of its result, where one of them wraps for free.
    fn narrow(&mut self, operator: BinOp) -> Option<Applied> {
        let (wrap, narrowed) = (Unary(Ty::I64, Wrap), Binary(Ty::I32, operator));
        match (&self.out[..self.out.len() - 1], operator) {
            (&[.., Const(_, right)], Add | Mul | And | Or | Xor) | (&[.., Const(_, right @ 0..32)], Shl) => {
                self.replace(2, &[wrap, Op::i32(right as i32), narrowed])
            }
            (_, Add | Sub | Mul | And | Or | Xor) => {
                let left = self.operand(self.out.len() - 1)?.checked_sub(1)?;
                match self.out[left] {
                    Unary(_, ExtendS | ExtendU) => self.out.remove(left..left + 1),
                    Const(_, bits) => self.out[left] = Op::i32(bits as i32),
                    _ => return None,
                }
                self.replace(1, &[wrap, narrowed])
            }
            _ => None,
        }
    }

    fn has_sign_extension(&self) -> bool {
        self.cx.module.features.0.contains(Features::SIGN_EXTENSION)
    }

    pub(super) fn binary(&mut self, ty: Ty, operator: BinOp) -> Option<Applied> {
        let op = Binary(ty, operator);
        match *self.out {
            [.., Const(_, left), Const(_, right)] => {
                let (to, result) = (operator.result(ty), operator.apply(ty, left, right)?);
                let is_shorter = cost::constant(to, result) <= cost::constant(ty, left) + cost::constant(ty, right) + 1;
                is_shorter.then(|| self.replace(2, &[Const(to, result)]))?
            }
            [.., Address(_, left, _) | Const(_, left), Address(_, right, _) | Const(_, right)]
                if operator.is_comparison() =>
            {
                self.replace(2, &[Const(Ty::I32, operator.apply(ty, left, right)?)])
            }
            [.., Address(_, base, symbol), Const(_, step)] if matches!(operator, Add | Sub) => {
                self.replace(2, &[Address(ty, operator.apply(ty, base, step)?, symbol)])
            }
            [.., Const(_, right)] if ty.is_int() && operator.is_comparison() => self.compare_with(ty, operator, right),
            [.., Const(_, right)] if ty.is_int() => self.with_constant(ty, operator, right),
            [.., Op::LocalGet(a), Op::LocalGet(b)] if a == b => self.replace(1, &of_equals(ty, operator)?),
            [.., Const(_, mask), Binary(_, And)] if is_shift(operator) && !mask & i64::from(ty.bits() - 1) == 0 => {
                self.replace(2, &[op])
            }
            _ => self.move_constant_right(ty, operator),
        }
    }

    fn move_constant_right(&mut self, ty: Ty, operator: BinOp) -> Option<Applied> {
        let right = self.operand(self.out.len())?;
        match (&self.out[..right], &self.out[right..]) {
            (&[.., left @ (Const(..) | Address(..))], rest)
                if !matches!(rest, [Address(..)]) || matches!(left, Const(..)) =>
            {
                let mirrored = operator.mirrored().filter(|_| !matches!(rest, [Const(..)]))?;
                self.out.remove(right - 1..right);
                self.replace(0, &[left, Binary(ty, mirrored)])
            }
            (_, &[Const(_, 0), .., Binary(_, Sub)]) if matches!(operator, Add | Sub) => {
                (self.operand(self.out.len() - 1)? == right + 1).then_some(())?;
                self.out.remove(right..right + 1);
                self.replace(1, &[Binary(ty, if operator == Add { Sub } else { Add })])
            }
            // (x + c) + y = (x + y) + c, where y ends in a constant that c can join.
            (&[.., Const(_, first), Binary(_, Add)], &[.., Const(_, second), Binary(_, Add)]) if operator == Add => {
                self.out.remove(right - 2..right);
                let add = Binary(ty, Add);
                self.replace(2, &[add, Const(ty, ty.wrap(first.wrapping_add(second))), add])
            }
            _ => None,
        }
    }

    /// `right` is the last op so far.
    fn with_constant(&mut self, ty: Ty, operator: BinOp, right: i64) -> Option<Applied> {
        let with = |operator, bits: i64| [Const(ty, ty.wrap(bits)), Binary(ty, operator)];
        let (unsigned, width) = (ty.unsigned(right), i64::from(ty.bits()));
        let log2 = unsigned.trailing_zeros().into();
        match (operator, right) {
            (Add | Sub | Or | Xor | Shl | ShrS | ShrU | Rotl | Rotr, 0) | (Mul | DivS | DivU, 1) | (And, -1) => {
                self.replace(1, &[])
            }
            (Mul | And, 0) | (Or, -1) => self.replace(1, &[Op::Drop, Const(ty, right)]),
            (RemS, 1 | -1) => self.replace(1, &[Op::Drop, Const(ty, 0)]),
            (Sub, _) => self.replace(1, &with(Add, right.wrapping_neg())),
            (Mul, _) if unsigned.is_power_of_two() => self.replace(1, &with(Shl, log2)),
            (DivU, _) if unsigned.is_power_of_two() => self.replace(1, &with(ShrU, log2)),
            (RemU, _) if unsigned.is_power_of_two() => self.replace(1, &with(And, right.wrapping_sub(1))),
            (_, _) if is_shift(operator) && !(0..width).contains(&right) => {
                self.replace(1, &with(operator, right & (width - 1)))
            }
            _ => self.after_operator(ty, operator, right),
        }
    }

    /// Rules that also look at the op which leaves the left operand.
    fn after_operator(&mut self, ty: Ty, operator: BinOp, right: i64) -> Option<Applied> {
        let with = |operator, bits: i64| [Const(ty, ty.wrap(bits)), Binary(ty, operator)];
        let (ones, width) = (ty.unsigned(-1), i64::from(ty.bits()));
        match self.out[..self.out.len() - 1] {
            // A count stays out of range where its operand is a constant whose result would be longer.
            [.., Const(_, count), Binary(_, first)] if is_shift(first) && !(0..width).contains(&count) => None,
            [.., Const(_, inner), Binary(_, first)] if !first.is_comparison() => match (first, operator) {
                (Add, Add) | (Mul, Mul) | (And, And) | (Or, Or) | (Xor, Xor) | (Mul, Shl) => {
                    self.replace(3, &with(first, operator.apply(ty, inner, right)?))
                }
                (Shl, Mul) => self.replace(3, &with(Mul, right << inner)),
                (Shl, Shl) | (ShrU, ShrU) | (ShrS, ShrS) if inner + right < width => {
                    self.replace(3, &with(first, inner + right))
                }
                (Shl, ShrS) if inner == right && self.has_sign_extension() => {
                    let (_, extend) = [(8, Extend8), (16, Extend16), (32, Extend32)]
                        .into_iter()
                        .find(|&(kept, _)| kept == width - right)?;
                    self.replace(3, &[Unary(ty, extend)])
                }
                (Shl, ShrU) | (ShrU, Shl) if inner == right => {
                    let mask = ty.wrap(if first == Shl { ones >> right } else { ones << right } as i64);
                    (cost::signed(mask) <= 4).then(|| self.replace(3, &with(And, mask)))?
                }
                (Or, And) | (Xor, And) if inner & right == 0 => self.replace(3, &with(And, right)),
                _ => None,
            },
            [.., Address(_, base, symbol), Binary(_, Add)] if operator == Add => {
                self.replace(3, &[Address(ty, ty.wrap(base.wrapping_add(right)), symbol), Binary(ty, Add)])
            }
            [.., Load(access, at)] if operator == And && access.bytes < 8 && right == (1 << (8 * access.bytes)) - 1 => {
                self.replace(2, &[Load(Access { signed: false, ..access }, at)])
            }
            [.., Unary(_, Extend8)] if operator == And && right & !0xff == 0 => self.replace(2, &with(And, right)),
            [.., Unary(_, Extend16)] if operator == And && right & !0xffff == 0 => self.replace(2, &with(And, right)),
            [.., last]
                if (operator, ty, right) == (Xor, Ty::I32, 1) && analysis::body::expression::is_boolean(last) =>
            {
                self.replace(1, &[Unary(ty, Eqz)])
            }
            _ if (operator, ty, right) == (And, Ty::I64, 0xffff_ffff) => {
                self.replace(1, &[Unary(ty, Wrap), Unary(Ty::I32, ExtendU)])
            }
            _ => None,
        }
    }
}

fn is_shift(operator: BinOp) -> bool {
    matches!(operator, Shl | ShrS | ShrU | Rotl | Rotr)
}

/// What stands for the second read of a local and an operator on the two.
fn of_equals(ty: Ty, operator: BinOp) -> Option<[Op; 2]> {
    match operator {
        Sub | Xor => Some([Op::Drop, Const(ty, 0)]),
        Eq | LeS | LeU | GeS | GeU => Some([Op::Drop, Op::i32(1)]),
        Ne | LtS | LtU | GtS | GtU => Some([Op::Drop, Op::i32(0)]),
        _ => None,
    }
}

/// The load that reads the same bytes and needs no conversion after it.
fn converted(access: Access, operator: UnOp) -> Option<Access> {
    let is_whole = u32::from(access.bytes) * 8 == access.ty.bits();
    let extended = |bytes: u8| {
        (access.bytes <= bytes).then_some(Access { signed: access.signed || access.bytes == bytes, ..access })
    };
    match operator {
        Reinterpret(ty) if is_whole => Some(Access { ty, ..access }),
        ExtendU if !access.signed => Some(Access { ty: Ty::I64, ..access }),
        ExtendS => Some(Access { ty: Ty::I64, signed: access.signed || is_whole, ..access }),
        Wrap if !is_whole => Some(Access { ty: Ty::I32, signed: access.signed && access.bytes < 4, ..access }),
        Extend8 => extended(1),
        Extend16 => extended(2),
        Extend32 => extended(4),
        _ => None,
    }
}
