//! What is known of a value in one state.

use ir::{BinOp, Ty};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Value {
    Unknown,
    Number(i64),
    /// Derives from a symbol, which a constant in its place would lose.
    Address(i64),
    /// A place in the format.
    Text(i64),
    /// At this distance from the stack pointer that the function was called with.
    Frame(i64),
}

impl Value {
    pub fn bits(self) -> Option<i64> {
        match self {
            Value::Unknown | Value::Frame(_) => None,
            Value::Number(bits) | Value::Address(bits) | Value::Text(bits) => Some(bits),
        }
    }

    pub fn join(self, other: Value) -> Value {
        if self == other { self } else { Value::Unknown }
    }

    pub fn binary(ty: Ty, operator: BinOp, left: Value, right: Value) -> Option<Value> {
        use {BinOp::*, Value::*};
        if let (Add | Sub, Frame(distance), Number(step)) = (operator, left, right) {
            return operator.apply(ty, distance, step).map(Frame);
        }
        let bits = operator.apply(ty, left.bits()?, right.bits()?)?;
        match (operator, left, right) {
            (_, Number(_), Number(_)) | (Sub, Text(_), Text(_)) => Some(Number(bits)),
            _ if operator.is_comparison() => Some(Number(bits)),
            (Add | Sub, Text(_), Number(_)) | (Add, Number(_), Text(_)) => Some(Text(bits)),
            (Add | Sub, Address(_), Number(_)) | (Add, Number(_), Address(_)) => Some(Address(bits)),
            _ => None,
        }
    }
}
