//! Code that leaves one value on the operand stack.

use super::model::*;
use crate::Engine;
use crate::chance::Chance;
use BinOp::*;
use UnOp::*;
use ir::*;
use wasmparser::Operator;

pub(super) const EXPRESSIONS: &[(usize, Expression)] = &[
    (8, |this, ty, depth| this.binary(ty, depth)),
    (6, |this, ty, depth| this.binary(ty, depth)),
    (8, |this, ty, _| this.leaf(ty)),
    (4, |this, ty, depth| this.unary(ty, depth)),
    (3, |this, ty, depth| this.conversion(ty, depth)),
    (4, |this, ty, depth| if ty == Ty::I32 { this.condition(depth) } else { this.leaf(ty) }),
    (4, |this, ty, depth| this.tee(ty, depth)),
    (2, |this, ty, depth| this.select(ty, depth)),
    (5, |this, ty, depth| this.load(ty, depth)),
    (4, |this, ty, depth| this.call_expression(ty, depth)),
    (1, |this, ty, depth| this.through_vector(ty, depth)),
    (1, |this, ty, depth| this.choose_simply(ty, depth)),
    (3, |this, ty, depth| this.structured(ty, depth)),
];

const ARITHMETIC: &[BinOp] =
    &[Add, Add, Add, Sub, Sub, Mul, And, And, Or, Xor, Xor, Shl, Shl, ShrS, ShrU, Rotl, Rotr, DivS, DivU, RemS, RemU];
const COMPARISONS: &[BinOp] = &[Eq, Eq, Ne, Ne, LtS, LtU, GtS, GtU, LeS, LeU, GeS, GeU];
const FLOAT_ARITHMETIC: &[BinOp] = &[FAdd, FSub, FMul, FDiv, FMin, FMax, FCopysign];
const FLOAT_COMPARISONS: &[BinOp] = &[FEq, FNe, FLt, FGt, FLe, FGe];

impl Function<'_> {
    pub fn expression(&mut self, ty: Ty, depth: u32) {
        match depth.checked_sub(1) {
            Some(depth) => self.program.expressions.pick(&mut self.rng)(self, ty, depth),
            None => self.leaf(ty),
        }
    }

    pub fn values(&mut self, types: &[Ty], depth: u32) {
        types.iter().for_each(|&ty| self.expression(ty, depth));
    }

    pub fn constant(&mut self, ty: Ty) {
        let favourite =
            self.rng.one_in(self.program.favourite_odds).then(|| ty.wrap(self.program.phrases[0] as i64 >> 2));
        let usual = favourite.filter(|_| ty.is_int()).unwrap_or_else(|| constant_bits(&mut self.rng, ty));
        let bits = if self.noise.one_in(16) { constant_bits(&mut self.noise, ty) } else { usual };
        self.emit([Op::Const(ty, bits)]);
    }

    pub fn leaf(&mut self, ty: Ty) {
        match self.rng.u8(..8) {
            0 | 1 => self.constant(ty),
            2 => self.read_global(ty),
            _ => {
                let local = self.local(ty);
                self.emit([Op::LocalGet(local)]);
            }
        }
    }

    fn tee(&mut self, ty: Ty, depth: u32) {
        self.expression(ty, depth);
        let local = self.local(ty);
        self.emit([Op::LocalTee(local)]);
    }

    /// Two operands, which are often the same or have a constant among them.
    fn operands(&mut self, ty: Ty, depth: u32) {
        let first = self.rng.u64(..);
        if self.rng.one_in(10) {
            self.constant(ty);
        } else {
            self.replay(first, |this| this.expression(ty, depth));
        }
        match self.rng.u8(..10) {
            0 => self.replay(first, |this| this.expression(ty, depth)),
            1..5 => self.constant(ty),
            _ => self.expression(ty, depth),
        }
    }

    fn binary(&mut self, ty: Ty, depth: u32) {
        let op = self.rng.pick(if ty.is_int() { ARITHMETIC } else { FLOAT_ARITHMETIC });
        self.operands(ty, depth);
        let has_safe_divisor = matches!(self.body.code.last(), Some(Op::Const(_, 1..)));
        if matches!(op, DivS | DivU | RemS | RemU) && !has_safe_divisor && !self.risks_trap() {
            self.emit([Op::Const(ty, 1), Op::Binary(ty, Or)]);
        }
        self.emit([Op::Binary(ty, op)]);
        self.settle_nan(ty);
    }

    pub fn comparison(&mut self, depth: u32) {
        let ty = self.any_type();
        if ty.is_int() && self.rng.one_in(5) {
            self.expression(ty, depth);
            return self.emit([Op::Unary(ty, Eqz)]);
        }
        self.operands(ty, depth);
        let op = self.rng.pick(if ty.is_int() { COMPARISONS } else { FLOAT_COMPARISONS });
        self.emit([Op::Binary(ty, op)]);
    }

    fn unary(&mut self, ty: Ty, depth: u32) {
        let ops: &[_] = match ty {
            Ty::I32 if self.program.is_modern => &[Eqz, Eqz, Clz, Ctz, Popcnt, Extend8, Extend16],
            Ty::I64 if self.program.is_modern => &[Clz, Ctz, Popcnt, Extend8, Extend16, Extend32],
            Ty::I32 | Ty::I64 => &[Clz, Ctz, Popcnt],
            Ty::F32 | Ty::F64 => &[Abs, Neg, Ceil, Floor, Trunc, Nearest, Sqrt],
        };
        self.expression(ty, depth);
        let op = self.rng.pick(ops);
        self.emit([Op::Unary(ty, op)]);
        self.settle_nan(ty);
    }

    fn conversion(&mut self, to: Ty, depth: u32) {
        let from = self.rng.pick(&[Ty::I32, Ty::I32, Ty::I64, Ty::I64, Ty::F32, Ty::F64]);
        let is_signed = self.rng.bool();
        let by_sign = |signed, unsigned| if is_signed { signed } else { unsigned };
        let op = match (from, to) {
            _ if from == to => return self.expression(to, depth),
            (Ty::I64, Ty::I32) => Wrap,
            (Ty::I32, Ty::I64) => by_sign(ExtendS, ExtendU),
            (Ty::F64, Ty::F32) => Demote,
            (Ty::F32, Ty::F64) => Promote,
            _ if from.bits() == to.bits() && self.rng.bool() => Reinterpret(to),
            _ if from.is_int() => by_sign(ConvertS(to), ConvertU(to)),
            _ if self.risks_trap() => by_sign(TruncS(to), TruncU(to)),
            _ if self.program.is_modern => by_sign(SaturateS(to), SaturateU(to)),
            _ => return self.leaf(to),
        };
        self.expression(from, depth);
        self.emit([Op::Unary(from, op)]);
        self.settle_nan(to);
    }

    /// V8 leaves the bits of a NaN to the processor, so a correct rewrite could change them.
    fn settle_nan(&mut self, ty: Ty) {
        if !ty.is_int() && self.program.engine == Engine::Node {
            let value = self.temporary(ty);
            let is_number = [Op::LocalGet(value), Op::LocalGet(value), Op::Binary(ty, FEq)];
            self.emit([Op::LocalTee(value), Op::Const(ty, 0)].into_iter().chain(is_number).chain([Op::Select(None)]));
        }
    }

    fn select(&mut self, ty: Ty, depth: u32) {
        self.operands(ty, depth);
        self.condition(depth);
        self.emit([Op::Select(None)]);
    }

    /// An `if` that might become a `select`.
    fn choose_simply(&mut self, ty: Ty, depth: u32) {
        self.condition(depth);
        self.scope(Op::If, &[], &[ty], |this, label| {
            this.expression(ty, depth.min(1));
            this.emit([Op::Else(label)]);
            this.expression(ty, depth.min(1));
        });
    }

    fn through_vector(&mut self, ty: Ty, depth: u32) {
        self.expression(ty, depth);
        if ty == Ty::I32 && self.program.is_modern {
            let vector = self.body.add_local(ValType::V128);
            self.opaque(Operator::I32x4Splat);
            self.emit([Op::LocalGet(vector)]);
            self.opaque(Operator::I16x8Add);
            self.emit([Op::LocalTee(vector)]);
            self.opaque(Operator::I32x4ExtractLane { lane: 1 });
        }
    }

    /// A value that comes out of control flow.
    fn structured(&mut self, ty: Ty, depth: u32) {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let forms = [Self::block, Self::conditional, Self::diamond, Self::switch, Self::counted_loop, Self::try_catch];
        self.rng.pick(&forms)(self, &[ty], depth.saturating_sub(1));
    }
}
