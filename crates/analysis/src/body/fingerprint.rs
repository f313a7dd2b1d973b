//! Hashes of ops that are the same on every machine, for choices that show in the output.

use ir::{FuncId, GlobalId, JumpTableId, Op};
use std::hash::{Hash, Hasher};

/// Leaves out which label the op names.
#[inline]
pub fn of_op(mut op: Op) -> u64 {
    match op {
        Op::LocalGet(local) => combine(1 << 40, local.0.into()),
        Op::Const(ty, bits) => combine((2 + ty as u64) << 40, bits as u64),
        _ => {
            op.scope_mut().into_iter().for_each(|label| label.0 = 0);
            op.target_mut().into_iter().for_each(|label| label.0 = 0);
            let mut hasher = Portable(0);
            op.hash(&mut hasher);
            hasher.0
        }
    }
}

/// Also leaves out which local the op names.
#[inline]
pub fn of_op_for_any_local(op: Op) -> u64 {
    match op {
        Op::LocalGet(_) => 0x243f_6a88_85a3_08d3,
        Op::LocalSet(_) => 0x1319_8a2e_0370_7344,
        Op::LocalTee(_) => 0xa409_3822_299f_31d0,
        _ => of_op(op),
    }
}

/// Leaves out every index, constant and offset.
#[inline]
pub fn of_opcode(op: Op) -> u64 {
    match op {
        Op::Const(ty, _) => of_op(Op::Const(ty, 0)),
        Op::Load(access, at) => of_op(Op::Load(access, at.with_offset(0))),
        Op::Store(access, at) => of_op(Op::Store(access, at.with_offset(0))),
        Op::Call(_) => of_op(Op::Call(FuncId(0))),
        Op::GlobalGet(_) => of_op(Op::GlobalGet(GlobalId(0))),
        Op::BrTable(_) => of_op(Op::BrTable(JumpTableId(0))),
        _ => of_op_for_any_local(op),
    }
}

#[inline]
pub fn combine(hash: u64, next: u64) -> u64 {
    let mixed = (hash.rotate_left(5) ^ next).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ mixed >> 32
}

/// Takes integers by value, whatever their width and byte order.
struct Portable(u64);

macro_rules! write_integers {
    ($($method:ident($integer:ty)),*) => {$(
        #[inline]
        fn $method(&mut self, value: $integer) {
            self.0 = combine(self.0, value as u64 ^ 0x80);
        }
    )*};
}

impl Hasher for Portable {
    write_integers!(write_u8(u8), write_u16(u16), write_u32(u32), write_u64(u64), write_usize(usize));

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u8(byte));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
