//! Gives each heap block a tag as the allocator returns it, and keeps the machine's list of such blocks.

use super::{Shadow, UNTAGGED};
use crate::state::tags::{BLOCK_BASE, BLOCK_BITS, BLOCK_SHIFT};
use ir::link::Link;
use ir::*;
use toolchains::allocator::FLAGS;

impl Shadow<'_> {
    /// The ops that push the top operand, which is an address, as an `i64`.
    fn peek_address(&mut self, out: &mut Body) -> Vec<Op> {
        let ty = self.module.memories[Link::MEMORY].index_ty();
        self.peek(out, [ty.into()]).into_iter().chain(widen(ty)).collect()
    }

    /// Comes after a call that returns a block. A result that is not past the objects keeps the tag that it has.
    pub fn tag_allocated(&mut self, out: &mut Body, allocated: FuncId) {
        let (address, old_tag) = (self.peek_address(out), self.pop().tag.unwrap_or(UNTAGGED));
        let constant = |value: u64| Op::Const(Ty::I64, value as i64);
        let operator = |operator| Op::Binary(Ty::I64, operator);
        self.note_block(out, address[0], allocated);
        let mut tag = vec![constant(BLOCK_BASE.into())];
        for place in 0..4 {
            tag.extend(&address);
            tag.extend([constant((4 * place + BLOCK_SHIFT).into()), operator(BinOp::ShrU), constant(15)]);
            tag.extend([operator(BinOp::And), constant((8 * place).into()), operator(BinOp::Shl), operator(BinOp::Or)]);
        }
        tag.push(old_tag);
        tag.extend(&address);
        tag.extend([constant(self.extras.statics.1), operator(BinOp::GeU), Op::Select(None)]);
        self.compute(out, &tag);
    }

    /// Comes before a call that returns a block of the top operand's size, with whatever earlier blocks left in it.
    pub fn note_size(&mut self, out: &mut Body) {
        let size = out.add_local(self.module.memories[Link::MEMORY].index_ty().into());
        out.code.push(Op::LocalTee(size));
        self.asked_size = Some(size);
    }

    fn note_block(&mut self, out: &mut Body, address: Op, allocated: FuncId) {
        use {BinOp::*, Op::*};
        let ty = self.module.memories[Link::MEMORY].index_ty();
        let (word, room) = (Const(ty, (ty.bits() / 8).into()), out.add_local(ty.into()));
        let (failed, head) = (out.add_scope(Scope::VOID), Load(Access::whole(ty), MemArg::new(Link::MEMORY, 0, 0)));
        out.code.extend([Block(failed), address, Unary(ty, UnOp::Eqz), BrIf(failed)]);
        out.code.extend([address, word, Binary(ty, Sub), head, Const(ty, !(FLAGS as i64)), Binary(ty, And)]);
        out.code.extend([word, Binary(ty, Sub), LocalSet(room)]);
        out.code.extend([address, LocalGet(room)].into_iter().flat_map(|op| [op].into_iter().chain(widen(ty))));
        out.code.push(Call(allocated));
        // Stale bytes would be baked, and their tags would keep other blocks alive. Both the request and the chunk's head
        // have to say that a byte is the block's.
        if let Some(size) = self.asked_size.take() {
            out.code.extend([LocalGet(room), LocalGet(size), LocalGet(room), LocalGet(size), Binary(ty, LtU)]);
            out.code.extend([Select(None), LocalSet(size)]);
            for memory in [Link::MEMORY, self.extras.tags] {
                out.code.extend([address, Op::i32(0), LocalGet(size), MemoryFill(memory)]);
            }
        }
        out.code.push(End(failed));
    }

    /// Comes before a call that frees the top operand.
    pub fn note_freed(&mut self, out: &mut Body, freed: FuncId) {
        let address = self.peek_address(out);
        out.code.extend(address.into_iter().chain([Op::Call(freed)]));
        // What the allocator computes from a block's address is no pointer of the program's.
        let tag = self.pop().tag.unwrap_or(UNTAGGED);
        self.compute(out, &[&[UNTAGGED, tag][..], &is_block(tag), &[Op::Select(None)]].concat());
    }
}

/// The ops that tell whether this is the whole tag of a block.
pub(super) fn is_block(tag: Op) -> [Op; 5] {
    let (bits, value) = (Op::Const(Ty::I64, BLOCK_BITS.0.into()), Op::Const(Ty::I64, BLOCK_BITS.1.into()));
    [tag, bits, Op::Binary(Ty::I64, BinOp::And), value, Op::Binary(Ty::I64, BinOp::Eq)]
}

/// The ops that tell whether two addresses with this tag of a block are in one block. Each is pushed as an `i64`.
///
/// Blocks that lie a multiple of some distance apart share a tag, so no other such start may lie between the two.
pub(super) fn is_in_one_block(tag: Op, addresses: [Vec<Op>; 2]) -> Vec<Op> {
    let (constant, operator) = (|value: u32| Op::Const(Ty::I64, value.into()), |it| Op::Binary(Ty::I64, it));
    let mut ops = Vec::new();
    for address in addresses {
        ops.extend(address);
        for place in 0..4 {
            ops.extend([tag, constant(8 * place), operator(BinOp::ShrU), constant(15), operator(BinOp::And)]);
            ops.extend([constant(4 * place + BLOCK_SHIFT), operator(BinOp::Shl), operator(BinOp::Sub)]);
        }
    }
    ops.extend([
        operator(BinOp::Xor),
        constant(16 + BLOCK_SHIFT),
        operator(BinOp::ShrU),
        Op::Unary(Ty::I64, UnOp::Eqz),
    ]);
    ops
}

/// Makes an integer an `i64`.
pub(crate) fn widen(ty: Ty) -> Option<Op> {
    (ty == Ty::I32).then_some(Op::Unary(ty, UnOp::ExtendU))
}
