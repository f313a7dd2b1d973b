//! Hashes of ops that are the same on every machine, for choices that show in the output.

use ir::Op;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;

/// Leaves out which label the op names.
pub fn of_op(mut op: Op) -> u64 {
    op.scope_mut().into_iter().for_each(|label| label.0 = 0);
    op.target_mut().into_iter().for_each(|label| label.0 = 0);
    hash(op)
}

/// An op as a compressor sees it, but for the local or label that it names.
#[derive(Clone, Copy)]
pub struct Fingerprint {
    /// Leaves out its constant, offset or index too.
    pub opcode: u64,
    immediate: u64,
}

impl Fingerprint {
    #[inline(always)]
    pub fn of(op: Op) -> Fingerprint {
        use Op::*;
        let (variant, immediate) = match op {
            LocalGet(_) | LocalSet(_) | LocalTee(_) | Drop | Return | Unreachable | Select(None) => (0, 0),
            Block(_) | Loop(_) | If(_) | Else(_) | End(_) | Br(_) | BrIf(_) | BrTable(_) => (0, 0),
            Const(ty, bits) | Address(ty, bits, _) => (ty as u64, bits as u64),
            Unary(ty, operator) => (hash((ty, discriminant(&operator))), 0),
            Binary(ty, operator) => (ty as u64 | (operator as u64) << 8, 0),
            Load(access, at) | Store(access, at) => (access.ty as u64 | u64::from(access.bytes) << 8, at.offset.into()),
            Call(func) => (0, func.0.into()),
            GlobalGet(global) => (0, global.0.into()),
            _ => (of_op(op), 0),
        };
        Fingerprint { opcode: combine(hash(discriminant(&op)), variant), immediate }
    }

    #[inline]
    pub fn exact(self) -> u64 {
        combine(self.opcode, self.immediate)
    }
}

#[inline]
fn hash(value: impl Hash) -> u64 {
    let mut hasher = Portable(0);
    value.hash(&mut hasher);
    hasher.0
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
