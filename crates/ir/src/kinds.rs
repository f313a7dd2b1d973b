//! Finds the ops of some kinds in a body.
//!
//! A `match` on every op is mispredicted so often that it takes most of a sweep's time. This makes no jump for an op
//! that is not wanted.

use crate::op::Op;

bitflags::bitflags! {
    /// Each op is of one kind.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Kinds: u16 {
        const LOCAL_READ = 1;
        const LOCAL_WRITE = 1 << 1;
        /// One without a symbol.
        const CONSTANT = 1 << 2;
        /// Also `drop`.
        const OPERATOR = 1 << 3;
        const ACCESS = 1 << 4;
        const CALL = 1 << 5;
        const TAIL_CALL = 1 << 6;
        const FUNC_REFERENCE = 1 << 7;
        const LOOP = 1 << 8;
        const END = 1 << 9;
        const TRY = 1 << 10;
        /// The other markers and branches that name only labels.
        const PLAIN_CONTROL = 1 << 11;
        const OTHER_CONTROL = 1 << 12;
        const OTHER = 1 << 13;

        const LOCAL = Self::LOCAL_READ.bits() | Self::LOCAL_WRITE.bits();
        const ANY_CALL = Self::CALL.bits() | Self::TAIL_CALL.bits();
        /// Those for which [`Op::is_control`] holds.
        const CONTROL = Self::TAIL_CALL.bits() | Self::LOOP.bits() | Self::END.bits() | Self::TRY.bits()
            | Self::PLAIN_CONTROL.bits() | Self::OTHER_CONTROL.bits();
        /// Those that may name an item or a symbol.
        const NAMING = Self::ACCESS.bits() | Self::ANY_CALL.bits() | Self::FUNC_REFERENCE.bits() | Self::END.bits()
            | Self::TRY.bits() | Self::OTHER_CONTROL.bits() | Self::OTHER.bits();
    }
}

impl Kinds {
    #[inline]
    pub fn of(op: Op) -> Kinds {
        use Op::*;
        match op {
            LocalGet(_) => Kinds::LOCAL_READ,
            LocalSet(_) | LocalTee(_) => Kinds::LOCAL_WRITE,
            Const(..) => Kinds::CONSTANT,
            Unary(..) | Binary(..) | Drop => Kinds::OPERATOR,
            Load(..) | Store(..) => Kinds::ACCESS,
            Call(_) | CallIndirect(..) | CallRef(_) => Kinds::CALL,
            ReturnCall(_) | ReturnCallIndirect(..) | ReturnCallRef(_) => Kinds::TAIL_CALL,
            RefFunc(_) => Kinds::FUNC_REFERENCE,
            Loop(_) => Kinds::LOOP,
            End(_) => Kinds::END,
            Try(_) | TryTable(..) => Kinds::TRY,
            Block(_) | If(_) | Else(_) | Br(_) | BrIf(_) | BrTable(_) | Return | Unreachable => Kinds::PLAIN_CONTROL,
            BrOnNull(_) | BrOnNonNull(_) | BrOnCast(..) | BrOnCastFail(..) => Kinds::OTHER_CONTROL,
            Catch(..) | Delegate(..) | Throw(_) | ThrowRef | Rethrow(_) => Kinds::OTHER_CONTROL,
            Nop | Select(_) | GlobalGet(_) | GlobalSet(_) | Address(..) | RefNull(_) | Opaque(_) => Kinds::OTHER,
            MemorySize(_) | MemoryGrow(_) | MemoryFill(_) | MemoryCopy(..) | MemoryInit(..) | DataDrop(_) => {
                Kinds::OTHER
            }
        }
    }

    /// The ops of these kinds, each with its position.
    #[inline]
    pub fn find(self, code: &[Op]) -> impl Iterator<Item = (usize, Op)> {
        let (mut start, mut marks) = (0, self.marks(code));
        std::iter::from_fn(move || {
            while marks == 0 {
                start += u64::BITS as usize;
                marks = self.marks(code.get(start..)?);
            }
            let at = start + marks.trailing_zeros() as usize;
            marks &= marks - 1;
            Some((at, code[at]))
        })
    }

    /// One bit for each of the first ops.
    #[inline(never)]
    fn marks(self, code: &[Op]) -> u64 {
        let first = &code[..code.len().min(u64::BITS as usize)];
        (0..).zip(first).fold(0, |marks, (at, &op)| marks | u64::from(self.intersects(Kinds::of(op))) << at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ops_are_found_across_words_of_marks() {
        for length in [0, 1, 63, 64, 65, 128, 200] {
            let is_wanted = |at: &usize| [0, 63, 64, 199].contains(at);
            let code: Vec<_> = (0..length).map(|at| if is_wanted(&at) { Op::Return } else { Op::Drop }).collect();
            assert!(Kinds::CONTROL.find(&code).map(|(at, _)| at).eq((0..length).filter(is_wanted)));
        }
    }
}
