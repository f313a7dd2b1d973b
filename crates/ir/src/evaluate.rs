//! The results of operators on constants. There is none where the operator traps or a NaN leaves the bits open.

use crate::numeric::{BinOp, Ty, UnOp};

fn float(ty: Ty, bits: i64) -> f64 {
    if ty == Ty::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// Rounding twice is exact for the operators here, since `f64` has more than twice the digits of `f32`.
fn float_bits(ty: Ty, value: f64) -> Option<i64> {
    (!value.is_nan()).then(|| if ty == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 })
}

fn sign_bit(ty: Ty) -> i64 {
    ty.wrap(1 << (ty.bits() - 1))
}

impl UnOp {
    pub fn apply(self, ty: Ty, bits: i64) -> Option<i64> {
        use UnOp::*;
        let (unsigned, real) = (ty.unsigned(bits), float(ty, bits));
        let truncated = |to: Ty, least: i128, saturate: bool| {
            let whole = real as i128;
            let nearest = whole.clamp(least, least + (1 << to.bits()) - 1);
            (saturate || (nearest == whole && !real.is_nan())).then_some(nearest as i64)
        };
        let converted =
            |to: Ty, whole: i128| float_bits(to, if to == Ty::F32 { (whole as f32).into() } else { whole as f64 });
        let result = match self {
            Eqz => (bits == 0).into(),
            Clz => (unsigned.leading_zeros() - (64 - ty.bits())).into(),
            Ctz => unsigned.trailing_zeros().min(ty.bits()).into(),
            Popcnt => unsigned.count_ones().into(),
            Extend8 => (bits as i8).into(),
            Extend16 => (bits as i16).into(),
            Extend32 | Wrap | ExtendS => (bits as i32).into(),
            ExtendU => unsigned as i64,
            Reinterpret(_) => bits,
            Abs => bits & !sign_bit(ty),
            Neg => bits ^ sign_bit(ty),
            Ceil => float_bits(ty, real.ceil())?,
            Floor => float_bits(ty, real.floor())?,
            Trunc => float_bits(ty, real.trunc())?,
            Nearest => float_bits(ty, real.round_ties_even())?,
            Sqrt => float_bits(ty, real.sqrt())?,
            Demote | Promote => float_bits(self.result(ty), real)?,
            TruncS(to) => truncated(to, sign_bit(to).into(), false)?,
            TruncU(to) => truncated(to, 0, false)?,
            SaturateS(to) => truncated(to, sign_bit(to).into(), true)?,
            SaturateU(to) => truncated(to, 0, true)?,
            ConvertS(to) => converted(to, bits.into())?,
            ConvertU(to) => converted(to, unsigned.into())?,
        };
        Some(self.result(ty).wrap(result))
    }
}

impl BinOp {
    pub fn apply(self, ty: Ty, left: i64, right: i64) -> Option<i64> {
        use BinOp::*;
        let (a, b) = (ty.unsigned(left), ty.unsigned(right));
        let (x, y) = (float(ty, left), float(ty, right));
        let shift = right as u32 % ty.bits();
        let rest = (ty.bits() - shift) % ty.bits();
        let result = match self {
            Add => left.wrapping_add(right),
            Sub => left.wrapping_sub(right),
            Mul => left.wrapping_mul(right),
            DivS => left.checked_div(right).filter(|&quotient| ty.wrap(quotient) == quotient)?,
            DivU => a.checked_div(b)? as i64,
            RemS => (right != 0).then(|| left.wrapping_rem(right))?,
            RemU => a.checked_rem(b)? as i64,
            And => left & right,
            Or => left | right,
            Xor => left ^ right,
            Shl => left << shift,
            ShrS => left >> shift,
            ShrU => (a >> shift) as i64,
            Rotl => (a << shift | a >> rest) as i64,
            Rotr => (a >> shift | a << rest) as i64,
            Eq => (a == b).into(),
            Ne => (a != b).into(),
            LtS => (left < right).into(),
            LtU => (a < b).into(),
            GtS => (left > right).into(),
            GtU => (a > b).into(),
            LeS => (left <= right).into(),
            LeU => (a <= b).into(),
            GeS => (left >= right).into(),
            GeU => (a >= b).into(),
            FAdd => float_bits(ty, x + y)?,
            FSub => float_bits(ty, x - y)?,
            FMul => float_bits(ty, x * y)?,
            FDiv => float_bits(ty, x / y)?,
            FMin | FMax if x.is_nan() || y.is_nan() => return None,
            FMin => float_bits(ty, std::cmp::min_by(x, y, f64::total_cmp))?,
            FMax => float_bits(ty, std::cmp::max_by(x, y, f64::total_cmp))?,
            FCopysign => left & !sign_bit(ty) | right & sign_bit(ty),
            FEq => (x == y).into(),
            FNe => (x != y).into(),
            FLt => (x < y).into(),
            FGt => (x > y).into(),
            FLe => (x <= y).into(),
            FGe => (x >= y).into(),
        };
        Some(self.result(ty).wrap(result))
    }
}
