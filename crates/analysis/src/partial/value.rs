//! What is known of one value.

use ir::{BinOp, Op, SymbolId, Ty, UnOp};

/// Stands for the stack pointer at the first call, of which only the alignment is known.
pub(super) const STACK_TOP: i64 = 1 << 30;
/// A run that goes deeper is not followed.
pub(super) const MAX_DEPTH: i64 = 1 << 14;
const STACK_ALIGNMENT: i64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Unknown,
    Number(i64),
    /// Derives from a symbol, which a number in its place would lose.
    Address(i64, SymbolId),
    /// Points into the stack, as if that began at [`STACK_TOP`].
    Stack(i64),
}

impl Value {
    pub fn of(op: Op) -> Value {
        match op {
            Op::Const(_, bits) => Value::Number(bits),
            Op::Address(_, bits, symbol) => Value::Address(bits, symbol),
            _ => Value::Unknown,
        }
    }

    pub fn to_op(self, ty: Ty) -> Option<Op> {
        match self {
            Value::Number(bits) => Some(Op::Const(ty, bits)),
            Value::Address(bits, symbol) => Some(Op::Address(ty, bits, symbol)),
            Value::Stack(_) | Value::Unknown => None,
        }
    }

    pub fn number(self) -> Option<i64> {
        if let Value::Number(bits) = self { Some(bits) } else { None }
    }

    pub fn is_true(self) -> Option<bool> {
        self.bits().filter(|_| !self.may_have_wrapped()).map(|bits| bits != 0)
    }

    /// Far from the frames, it depends on where the stack really is whether a sum has wrapped around.
    fn may_have_wrapped(self) -> bool {
        matches!(self, Value::Stack(bits) if !(STACK_TOP - MAX_DEPTH..=STACK_TOP).contains(&bits))
    }

    pub fn join(self, other: Value) -> Value {
        if self == other { self } else { Value::Unknown }
    }

    fn bits(self) -> Option<i64> {
        match self {
            Value::Number(bits) | Value::Address(bits, _) | Value::Stack(bits) => Some(bits),
            Value::Unknown => None,
        }
    }

    /// Another place in the same object.
    fn moved_to(self, bits: i64) -> Value {
        match self {
            Value::Address(_, symbol) => Value::Address(bits, symbol),
            Value::Stack(_) => Value::Stack(bits),
            Value::Number(_) => Value::Number(bits),
            Value::Unknown => Value::Unknown,
        }
    }

    pub fn unary(ty: Ty, operator: UnOp, operand: Value) -> Option<Value> {
        match (operator, operand) {
            (UnOp::Eqz, _) => operand.is_true().map(|is_true| Value::Number((!is_true).into())),
            (_, Value::Number(bits)) => operator.apply(ty, bits).map(Value::Number),
            _ => None,
        }
    }

    /// There is none if the result would depend on where the stack is, or would disguise an address.
    pub fn binary(ty: Ty, operator: BinOp, left: Value, right: Value) -> Option<Value> {
        use {BinOp::*, Value::*};
        let bits = operator.apply(ty, left.bits()?, right.bits()?)?;
        let is_same_object = left.moved_to(0) == right.moved_to(0);
        let uses_stack = matches!(left, Stack(_)) || matches!(right, Stack(_));
        match (operator, left, right) {
            (_, Number(_), Number(_)) => Some(Number(bits)),
            (Sub, ..) if is_same_object => Some(Number(bits)),
            _ if operator.is_comparison() && (left.may_have_wrapped() || right.may_have_wrapped()) => None,
            _ if operator.is_comparison() && (is_same_object || !uses_stack) => Some(Number(bits)),
            (Add | Sub, place, Number(_)) | (Add, Number(_), place) => Some(place.moved_to(bits)),
            (And, _, Number(0..STACK_ALIGNMENT)) => Some(Number(bits)),
            (And, place, Number(mask)) if (-STACK_ALIGNMENT..0).contains(&mask) => Some(place.moved_to(bits)),
            (Or, place, Number(0..STACK_ALIGNMENT)) => Some(place.moved_to(bits)),
            _ => None,
        }
    }
}
