//! Scalar types and operators.

use wasmparser::ValType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ty {
    I32,
    I64,
    F32,
    F64,
}

impl Ty {
    pub fn of(ty: ValType) -> Option<Ty> {
        match ty {
            ValType::I32 => Some(Ty::I32),
            ValType::I64 => Some(Ty::I64),
            ValType::F32 => Some(Ty::F32),
            ValType::F64 => Some(Ty::F64),
            ValType::V128 | ValType::Ref(_) => None,
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Ty::I32 | Ty::F32 => 32,
            Ty::I64 | Ty::F64 => 64,
        }
    }

    pub fn is_int(self) -> bool {
        matches!(self, Ty::I32 | Ty::I64)
    }

    /// The form in which [`Op::Const`](crate::Op::Const) holds these bits: 32-bit types are sign-extended.
    pub fn wrap(self, bits: i64) -> i64 {
        if self.bits() == 32 { bits as i32 as i64 } else { bits }
    }

    pub fn unsigned(self, bits: i64) -> u64 {
        if self.bits() == 32 { bits as u32 as u64 } else { bits as u64 }
    }
}

impl From<Ty> for ValType {
    fn from(ty: Ty) -> ValType {
        match ty {
            Ty::I32 => ValType::I32,
            Ty::I64 => ValType::I64,
            Ty::F32 => ValType::F32,
            Ty::F64 => ValType::F64,
        }
    }
}

/// Conversions carry their result type.
#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnOp {
    Eqz, Clz, Ctz, Popcnt, Extend8, Extend16, Extend32,
    Abs, Neg, Ceil, Floor, Trunc, Nearest, Sqrt,
    Wrap, ExtendS, ExtendU, Demote, Promote,
    Reinterpret(Ty), TruncS(Ty), TruncU(Ty), SaturateS(Ty), SaturateU(Ty), ConvertS(Ty), ConvertU(Ty),
}

impl UnOp {
    pub fn result(self, operand: Ty) -> Ty {
        use UnOp::*;
        match self {
            Eqz | Wrap => Ty::I32,
            ExtendS | ExtendU => Ty::I64,
            Demote => Ty::F32,
            Promote => Ty::F64,
            Reinterpret(to) | TruncS(to) | TruncU(to) | SaturateS(to) | SaturateU(to) | ConvertS(to) | ConvertU(to) => {
                to
            }
            _ => operand,
        }
    }
}

/// Float operators have their own names, so that no integer rule can match one.
#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add, Sub, Mul, DivS, DivU, RemS, RemU, And, Or, Xor, Shl, ShrS, ShrU, Rotl, Rotr,
    Eq, Ne, LtS, LtU, GtS, GtU, LeS, LeU, GeS, GeU,
    FAdd, FSub, FMul, FDiv, FMin, FMax, FCopysign,
    FEq, FNe, FLt, FGt, FLe, FGe,
}

impl BinOp {
    pub fn is_comparison(self) -> bool {
        use BinOp::*;
        matches!(self, Eq | Ne | LtS | LtU | GtS | GtU | LeS | LeU | GeS | GeU | FEq | FNe | FLt | FGt | FLe | FGe)
    }

    pub fn result(self, operands: Ty) -> Ty {
        if self.is_comparison() { Ty::I32 } else { operands }
    }

    /// The comparison with the opposite answer. Ordered float comparisons have none, because of NaN.
    pub fn negated(self) -> Option<BinOp> {
        use BinOp::*;
        self.partner(&[(Eq, Ne), (LtS, GeS), (LtU, GeU), (GtS, LeS), (GtU, LeU), (FEq, FNe)])
    }

    /// The operator that gives the same result with its operands exchanged.
    pub fn mirrored(self) -> Option<BinOp> {
        use BinOp::*;
        match self {
            Add | Mul | And | Or | Xor | Eq | Ne | FEq | FNe => Some(self),
            _ => self.partner(&[(LtS, GtS), (LtU, GtU), (LeS, GeS), (LeU, GeU), (FLt, FGt), (FLe, FGe)]),
        }
    }

    fn partner(self, pairs: &[(BinOp, BinOp)]) -> Option<BinOp> {
        pairs.iter().find_map(|&(a, b)| (self == a).then_some(b).or((self == b).then_some(a)))
    }
}
