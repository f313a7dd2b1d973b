//! Hashes of ops that are the same on every machine, for choices that show in the output.

use ir::Op;

const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Leaves out which label the op names, and the rare ops' operands.
#[inline]
pub(crate) fn of_op(op: Op) -> u64 {
    let (kind, operand) = match op {
        Op::LocalGet(local) => (1, local.0.into()),
        Op::LocalSet(local) => (2, local.0.into()),
        Op::LocalTee(local) => (3, local.0.into()),
        Op::Const(ty, bits) => (4 + ty as u64, bits as u64),
        Op::Binary(ty, operator) => (8 + ty as u64, operator as u64),
        Op::Unary(ty, operator) => (12 + ty as u64, operator.result(ty) as u64),
        Op::Load(access, at) => (16 + access.ty as u64, u64::from(at.offset) << 4 | u64::from(access.bytes)),
        Op::Store(access, at) => (20 + access.ty as u64, u64::from(at.offset) << 4 | u64::from(access.bytes)),
        Op::Call(func) => (24, func.0.into()),
        Op::GlobalGet(global) => (25, global.0.into()),
        Op::Opaque(id) => (26, id.0.into()),
        Op::Block(_) => (27, 0),
        Op::If(_) => (28, 0),
        Op::End(_) => (29, 0),
        Op::Br(_) => (30, 0),
        Op::BrIf(_) => (31, 0),
        _ => (32, 0),
    };
    combine(kind, operand)
}

#[inline]
pub(crate) fn combine(hash: u64, next: u64) -> u64 {
    let mixed = (hash.rotate_right(8) ^ next).wrapping_mul(MIXER);
    mixed ^ mixed >> 32
}
