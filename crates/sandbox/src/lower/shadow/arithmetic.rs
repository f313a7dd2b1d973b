//! What operators do to tags.

use super::blocks::{is_block, is_in_one_block, widen};
use super::{IS_UNTAGGED, Operand, Shadow, UNTAGGED};
use crate::state::tags::{SLOT_BITS, SYMBOL_BITS};
use ir::*;

const LOW_WORD: i64 = u32::MAX as i64;
const HIGHEST_BITS: i64 = i64::from_le_bytes([0x80; 8]);
/// A mask below this tests alignment, and leaves too little of an address to matter.
const ALIGNMENT: i64 = 16;
/// Any other mask with fewer bits picks an address apart, perhaps to rebuild it from tests.
const FEWEST_BITS: u32 = 8;

impl Shadow<'_> {
    pub(super) fn unary(&mut self, out: &mut Body, operator: UnOp) {
        let tag = self.pop().tag;
        match operator {
            UnOp::ExtendS | UnOp::ExtendU | UnOp::Reinterpret(_) | UnOp::Neg | UnOp::Abs => self.keep(out, tag),
            UnOp::Wrap | UnOp::Extend32 => self.mask(out, tag, LOW_WORD),
            UnOp::Extend16 => self.mask(out, tag, 0xFFFF),
            UnOp::Extend8 => self.mask(out, tag, 0xFF),
            UnOp::Eqz => self.stack.push(Operand::default()),
            _ => {
                self.pin(out, tag);
                self.stack.push(Operand::default());
            }
        }
    }

    fn mask(&mut self, out: &mut Body, tag: Option<Op>, mask: i64) {
        match tag.filter(|_| mask != 0) {
            Some(tag) => self.compute(out, &[tag, Op::Const(Ty::I64, mask), Op::Binary(Ty::I64, BinOp::And)]),
            None => self.stack.push(Operand::default()),
        }
    }

    pub(super) fn binary(&mut self, out: &mut Body, ty: Ty, operator: BinOp) {
        use BinOp::*;
        let (right, left) = (self.pop(), self.pop());
        let whole = if ty.bits() == 32 { LOW_WORD } else { -1 };
        if operator == And && !matches!(right.constant, Some(0..ALIGNMENT)) {
            self.pin_if_picked_apart(out, ty, [left, right]);
        }
        match (operator, left.tag, right.constant) {
            _ if operator.is_comparison() => self.stack.push(Operand::default()),
            (And, Some(tag), Some(0..ALIGNMENT)) => {
                // A slot has no alignment, and may well be this small.
                let bits = Op::Const(Ty::I64, SLOT_BITS.into());
                self.pin_unless(out, tag, &[&[tag, bits, Op::Binary(Ty::I64, And), bits, Op::Binary(Ty::I64, Ne)]]);
                self.stack.push(Operand::default())
            }
            (And, tag, Some(mask)) => {
                let bytes = mask.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xFF });
                self.mask(out, tag, i64::from_le_bytes(bytes) & whole)
            }
            (Xor, tag, Some(-1)) => self.stack.push(Operand { tag, constant: None, is_negated: !left.is_negated }),
            (Shl | ShrU | ShrS, Some(tag), Some(bits)) if bits % 8 == 0 && (0..ty.bits().into()).contains(&bits) => {
                let shift = Op::Binary(Ty::I64, if operator == Shl { Shl } else { ShrU });
                self.compute(
                    out,
                    &[tag, Op::Const(Ty::I64, bits), shift, Op::Const(Ty::I64, whole), Op::Binary(Ty::I64, And)],
                )
            }
            (Add | Sub | Or | And, ..) if ty.is_int() => match (left.tag, right.tag) {
                (Some(a), Some(b)) => {
                    let has_opposite_signs = (operator == Sub) ^ left.is_negated ^ right.is_negated;
                    let is_difference = matches!(operator, Add | Sub) && has_opposite_signs;
                    let addresses = is_difference.then(|| self.peek_addresses(out, ty, [left, right]));
                    self.combine(out, a, b, addresses)
                }
                (a, b) => self.keep(out, a.or(b)),
            },
            _ => {
                self.pin(out, left.tag);
                self.pin(out, right.tag);
                self.stack.push(Operand::default());
            }
        }
    }

    /// Comes before an `and` of the two top operands.
    fn pin_if_picked_apart(&mut self, out: &mut Body, ty: Ty, operands: [Operand; 2]) {
        for (address, mask) in [(0, 1), (1, 0)] {
            let is_wide = operands[mask].constant.is_some_and(|bits| ty.unsigned(bits).count_ones() >= FEWEST_BITS);
            let Some(tag) = operands[address].tag.filter(|_| !is_wide) else { continue };
            let mask = self.peek(out, [ty.into(); 2])[mask];
            let tests_alignment = [mask, Op::Const(ty, ALIGNMENT), Op::Binary(ty, BinOp::LtU)];
            let fewest = Op::Const(ty, FEWEST_BITS.into());
            let keeps_much = [mask, Op::Unary(ty, UnOp::Popcnt), fewest, Op::Binary(ty, BinOp::GeU)];
            self.pin_unless(out, tag, &[&tests_alignment, &keeps_much]);
        }
    }

    /// For each of the two top operands, the ops that push the address which it is or negates, as an `i64`.
    fn peek_addresses(&mut self, out: &mut Body, ty: Ty, operands: [Operand; 2]) -> [Vec<Op>; 2] {
        let values = self.peek(out, [ty.into(); 2]);
        [0, 1].map(|side| {
            let complement = operands[side].is_negated.then_some([Op::Const(ty, -1), Op::Binary(ty, BinOp::Xor)]);
            [values[side]].into_iter().chain(complement.into_iter().flatten()).chain(widen(ty)).collect()
        })
    }

    /// Tags in different bytes join. The distance between two addresses in one object has none. Any others are pinned.
    fn combine(&mut self, out: &mut Body, a: Op, b: Op, subtracted: Option<[Vec<Op>; 2]>) {
        let (done, pin) = (out.add_scope(Scope::yielding(ValType::I64)), Op::Call(self.extras.pin));
        let operator = |operator| Op::Binary(Ty::I64, operator);
        out.code.extend([Op::Block(done), a, b, operator(BinOp::Xor)]);
        out.code.extend([a, IS_UNTAGGED, Op::BrIf(done), b, IS_UNTAGGED, Op::BrIf(done)]);
        if let Some(addresses) = subtracted {
            // Many objects share a part of a tag, so only whole ones count.
            let (differ, symbol_bits) = (out.add_scope(Scope::VOID), Op::Const(Ty::I64, SYMBOL_BITS.into()));
            out.code.extend([Op::Block(differ), a, b, operator(BinOp::Ne), Op::BrIf(differ), UNTAGGED]);
            out.code.extend([a, symbol_bits, operator(BinOp::And), symbol_bits, operator(BinOp::Eq), Op::BrIf(done)]);
            out.code.extend(is_block(a).into_iter().chain(is_in_one_block(a, addresses)));
            out.code.extend([Op::Binary(Ty::I32, BinOp::And), Op::BrIf(done), Op::Drop, Op::End(differ)]);
        }
        // One of the two highest bits is set in every byte of a tag.
        let tagged_bytes = |tag| [tag, tag, Op::Const(Ty::I64, 1), operator(BinOp::Shl), operator(BinOp::Or)];
        out.code.extend(tagged_bytes(a).into_iter().chain(tagged_bytes(b)));
        out.code.extend([operator(BinOp::And), Op::Const(Ty::I64, HIGHEST_BITS), operator(BinOp::And)]);
        out.code.extend([IS_UNTAGGED, Op::BrIf(done)]);
        self.compute(out, &[Op::Drop, a, pin, b, pin, UNTAGGED, Op::End(done)]);
    }
}
