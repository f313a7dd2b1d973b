//! Rules for loads, stores and copies.

use super::stream::{Applied, Peephole};
use analysis::cost;
use ir::Op::{Address, Binary, Const, Load, Store, Unary};
use ir::{Access, BinOp, MemArg, MemoryId, Op, Ty, UnOp};

impl Peephole<'_> {
    pub(super) fn load(&mut self, access: Access, at: MemArg) -> Option<Applied> {
        let (address, at) = whole_address(*self.out.last()?, at)?;
        self.replace(1, &[address, Load(access, at)])
    }

    pub(super) fn store(&mut self, access: Access, at: MemArg) -> Option<Applied> {
        let (ty, kept) = (access.ty, 8 * u32::from(access.bytes));
        let store = |ty| Store(Access { ty, ..access }, at);
        let truncated = |bits: i64| bits << (64 - kept) >> (64 - kept);
        let keeps_low_bytes = |operator| match operator {
            UnOp::Extend8 => kept <= 8,
            UnOp::Extend16 => kept <= 16,
            UnOp::Extend32 | UnOp::ExtendS | UnOp::ExtendU | UnOp::Wrap => kept <= 32,
            UnOp::Reinterpret(_) => kept == ty.bits(),
            _ => false,
        };
        match *self.out {
            [.., Unary(from, operator)] if keeps_low_bytes(operator) => self.replace(1, &[store(from)]),
            [.., Const(_, mask), Binary(_, BinOp::And)] if truncated(mask) == -1 => self.replace(2, &[store(ty)]),
            [.., Const(_, bits)] if cost::signed(truncated(bits)) + 1 < cost::constant(ty, bits) => {
                let ty = if ty.bits() == 32 { Ty::I32 } else { Ty::I64 };
                self.replace(1, &[Const(ty, truncated(bits)), store(ty)])
            }
            _ if at.offset == 0 => None,
            _ => {
                let base = self.operand(self.out.len())?.checked_sub(1)?;
                let (address, at) = whole_address(self.out[base], at)?;
                self.out[base] = address;
                self.replace(0, &[Store(access, at)])
            }
        }
    }

    pub(super) fn copy(&mut self, to: MemoryId, from: MemoryId) -> Option<Applied> {
        let Const(_, bytes @ (1 | 2 | 4 | 8)) = *self.out.last()? else { return None };
        let access = Access { ty: if bytes == 8 { Ty::I64 } else { Ty::I32 }, bytes: bytes as u8, signed: false };
        self.replace(1, &[Load(access, MemArg::new(from, 0, 0)), Store(access, MemArg::new(to, 0, 0))])
    }
}

/// A constant address takes in the offset, so that one place has one spelling.
fn whole_address(base: Op, at: MemArg) -> Option<(Op, MemArg)> {
    let (Const(ty, bits) | Address(ty, bits, _)) = base else { return None };
    let sum =
        ty.unsigned(bits).checked_add(at.offset.into()).filter(|&sum| sum <= ty.unsigned(-1) && at.offset != 0)?;
    let address = match (base, at.symbol) {
        (Const(..), None) => Const(ty, ty.wrap(sum as i64)),
        (Const(..), Some(symbol)) | (Address(.., symbol), None) => Address(ty, ty.wrap(sum as i64), symbol),
        _ => return None,
    };
    Some((address, MemArg::new(at.memory(), 0, at.align_log2)))
}
