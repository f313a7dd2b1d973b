//! Weaves the code that [follows addresses](crate::state::tags) into a function. Without link facts there is none.

use super::decode::{Atomic, Decoded};
use super::rewriter::Rewriter;
use super::shadow::{Shadow, widen};
use super::sites::Site;
use ir::link::Link;
use ir::*;

impl Rewriter<'_> {
    fn index_ty(&self) -> Ty {
        self.shared.module.memories[Link::MEMORY].index_ty()
    }

    pub(super) fn begin_following(&mut self) {
        let (module, Some(extras)) = (self.shared.module, self.shared.extras) else { return };
        let mark =
            Op::Store(Access { ty: Ty::I32, bytes: 1, signed: false }, MemArg::new(self.shared.layout.entered, 0, 0));
        if self.shared.watch.takes_footprints {
            self.emit([Op::i32(self.func.0 as i32), Op::i32(1), mark]);
        }
        self.shadow = Some(Shadow::enter(module, self.func, extras, &mut self.out));
    }

    #[inline]
    pub(super) fn follow_before(&mut self, at: usize, op: Op) {
        let Some(shadow) = &mut self.shadow else { return };
        if let Op::Opaque(id) = op {
            let opaque = &self.shared.module.opaques[id];
            let access = match self.shared.decoded[id] {
                Decoded::Access(span) => Some((span, ValType::V128)),
                Decoded::Atomic(Atomic::Store(ty) | Atomic::Update(ty, _) | Atomic::CompareExchange(ty), span) => {
                    Some((span, ty.into()))
                }
                Decoded::Atomic(_, span) => Some((span, ValType::I32)),
                _ => None,
            };
            if let Some((span, ty)) = access {
                let (offset, others) = (span.offset.try_into().unwrap_or(u32::MAX), &[ty; 2][..opaque.pops - 1]);
                shadow.before_untracked_access(&mut self.out, offset, span.bytes, others, opaque.pushes == 0);
            }
        }
        if let (Op::Call(func), Some(allocator)) = (op, &self.shared.allocator)
            && allocator.freeing.contains(&func)
        {
            shadow.note_freed(&mut self.out, self.shared.layout.freed());
        }
        if let (Op::Call(func), Some(allocator)) = (op, &self.shared.allocator)
            && allocator.uninitialized.contains(&func)
        {
            shadow.note_size(&mut self.out);
        }
        shadow.before(&mut self.out, at, op);
    }

    #[inline]
    pub(super) fn follow_after(&mut self, op: Op) {
        let (Some(shadow), Some(extras)) = (&mut self.shadow, self.shared.extras) else { return };
        shadow.after(&mut self.out, op);
        if let (Op::Call(func), Some(allocator)) = (op, &self.shared.allocator)
            && allocator.allocating.contains(&func)
        {
            shadow.tag_allocated(&mut self.out, self.shared.layout.allocated());
        }
        if let Op::GlobalSet(global) = op
            && extras.stack_pointer == Some(global)
        {
            self.note_depth(global, extras.deepest());
        }
    }

    /// Follows each write to the stack pointer.
    fn note_depth(&mut self, stack_pointer: GlobalId, deepest: GlobalId) {
        use Op::*;
        let (ty, depth) = (self.index_ty(), self.out.add_local(ValType::I64));
        self.emit([GlobalGet(stack_pointer)]);
        self.out.code.extend(widen(ty));
        self.emit([Const(Ty::I64, -1), Binary(Ty::I64, BinOp::Xor), LocalTee(depth), GlobalGet(deepest)]);
        self.emit([LocalGet(depth), GlobalGet(deepest), Binary(Ty::I64, BinOp::GtU), Select(None), GlobalSet(deepest)]);
    }

    pub(super) fn end_following(&mut self) {
        self.shadow.iter_mut().for_each(|shadow| shadow.leave(&mut self.out));
    }

    /// Hands the machine the tags of the site's locals and operands, to come after the operands of the next request.
    pub(super) fn keep_tags(&mut self, site: &Site) {
        for tag in self.shadow.iter().flat_map(|shadow| shadow.tags_of(site)) {
            self.out.code.extend([tag, Op::Call(self.shared.layout.keep(ValType::I64))]);
        }
    }
}
