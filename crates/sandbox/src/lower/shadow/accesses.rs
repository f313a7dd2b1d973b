//! What loads and stores do to tags.

use super::blocks::is_block;
use super::{Shadow, UNTAGGED};
use ir::link::Link;
use ir::*;

impl Shadow<'_> {
    /// Gives the ops that push copies of the top operands, which have these types.
    pub(super) fn peek<const N: usize>(&mut self, out: &mut Body, types: [ValType; N]) -> [Op; N] {
        let locals: [Local; N] = std::array::from_fn(|index| {
            let known =
                self.scratch.iter().find(|&&(at, ty, _)| (at, ty) == (index, types[index])).map(|known| known.2);
            known.unwrap_or_else(|| {
                self.scratch.push((index, types[index], out.add_local(types[index])));
                self.scratch[self.scratch.len() - 1].2
            })
        });
        out.code.extend(locals[1..].iter().rev().copied().map(Op::LocalSet).chain([Op::LocalTee(locals[0])]));
        out.code.extend(locals[1..].iter().copied().map(Op::LocalGet));
        locals.map(Op::LocalGet)
    }

    /// Does to the tags what `op` does to the memory.
    pub(super) fn access(&mut self, out: &mut Body, op: Op) {
        let (index, tags) = (self.module.memories[Link::MEMORY].index_ty().into(), self.extras.tags);
        let of_tags = |access: Access, at: MemArg| {
            (Access { ty: Ty::I64, bytes: access.bytes, signed: false }, MemArg::new(tags, at.offset, 0))
        };
        let last = self.pop();
        match op {
            Op::Load(access, at) => {
                let [address] = self.peek(out, [index]);
                self.pin_if_index(out, last.tag, address, at);
                let (access, at) = of_tags(access, at);
                self.compute(out, &[address, Op::Load(access, at)]);
            }
            Op::Store(access, at) => {
                let ([address, _], base) = (self.peek(out, [index, access.ty.into()]), self.pop());
                self.pin_if_index(out, base.tag, address, at);
                let (access, at) = of_tags(access, at);
                out.code.extend([address, last.tag.unwrap_or(UNTAGGED), Op::Store(access, at)]);
            }
            Op::MemoryFill(_) => {
                let ([address, _, len], value, _) =
                    (self.peek(out, [index, ValType::I32, index]), self.pop(), self.pop());
                self.pin(out, value.tag);
                out.code.extend([address, Op::i32(0), len, Op::MemoryFill(tags)]);
            }
            _ => {
                let (operands, ..) = (self.peek(out, [index; 3]), self.pop(), self.pop());
                out.code.extend(operands.into_iter().chain([Op::MemoryCopy(tags, tags)]));
            }
        }
    }

    /// A tagged value that leads away from its own kind of memory is an index into a table, which may hold the value in
    /// disguise.
    fn pin_if_index(&self, out: &mut Body, tag: Option<Op>, address: Op, at: MemArg) {
        let (Some(tag), (start, end)) = (tag, self.extras.statics) else { return };
        if at.symbol.is_some() {
            return self.pin(out, Some(tag));
        }
        let ty = self.module.memories[Link::MEMORY].index_ty();
        let constant = |value: u64| Op::Const(ty, ty.wrap(value as i64));
        let is_in_statics = [
            address,
            constant(u64::from(at.offset).wrapping_sub(start)),
            Op::Binary(ty, BinOp::Add),
            constant(end - start),
            Op::Binary(ty, BinOp::LtU),
        ];
        self.pin_unless(out, tag, &[&is_block(tag), &is_in_statics]);
    }

    /// Vector and atomic accesses move no tags, so they pin what they may read, and clear what they write. The other
    /// operands come after the address.
    pub fn before_untracked_access(
        &mut self,
        out: &mut Body,
        offset: u32,
        bytes: u8,
        others: &[ValType],
        is_store: bool,
    ) {
        let index = self.module.memories[Link::MEMORY].index_ty().into();
        let address = match *others {
            [] => self.peek(out, [index])[0],
            [a] => self.peek(out, [index, a])[0],
            [a, b, ..] => self.peek(out, [index, a, b])[0],
        };
        let access = Access { ty: Ty::I64, bytes: bytes.min(8), signed: false };
        for part in (0..bytes).step_by(8) {
            let at = MemArg::new(self.extras.tags, offset.saturating_add(part.into()), 0);
            if is_store {
                out.code.extend([address, UNTAGGED, Op::Store(access, at)]);
            } else {
                self.compute(out, &[address, Op::Load(access, at)]);
                let loaded = self.pop();
                self.pin(out, loaded.tag);
            }
        }
        let height = self.stack.len() - 1 - others.len();
        self.stack[height].tag = None;
    }
}
