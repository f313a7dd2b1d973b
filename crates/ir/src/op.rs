//! Instructions.

use crate::ids::{
    DataId, FuncId, GlobalId, HandlersId, JumpTableId, Label, Local, MemoryId, OpaqueId, SymbolId, TableId, TagId,
    TypeId,
};
use crate::numeric::{BinOp, Ty, UnOp};
use wasmparser::{HeapType, RefType, ValType};

/// One instruction. Scopes nest as in the binary format, but name their [`Label`] at every marker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A hole left by an edit. No pass leaves one behind.
    Nop,
    Unreachable,

    Block(Label),
    Loop(Label),
    If(Label),
    Else(Label),
    End(Label),
    Br(Label),
    BrIf(Label),
    BrTable(JumpTableId),
    BrOnNull(Label),
    BrOnNonNull(Label),
    /// Casts from the first type to the second.
    BrOnCast(Label, RefType, RefType),
    BrOnCastFail(Label, RefType, RefType),
    Return,

    TryTable(Label, HandlersId),
    Try(Label),
    /// Without a tag, `catch_all`.
    Catch(Label, Option<TagId>),
    /// Ends the `try` of the first label and hands its exceptions to the second.
    Delegate(Label, Label),
    Throw(TagId),
    ThrowRef,
    Rethrow(Label),

    Call(FuncId),
    CallIndirect(TypeId, TableId),
    CallRef(TypeId),
    ReturnCall(FuncId),
    ReturnCallIndirect(TypeId, TableId),
    ReturnCallRef(TypeId),

    Drop,
    Select(Option<ValType>),
    LocalGet(Local),
    LocalSet(Local),
    LocalTee(Local),
    GlobalGet(GlobalId),
    GlobalSet(GlobalId),

    /// The value's bits, in the form of [`Ty::wrap`].
    Const(Ty, i64),
    /// A constant that the linker derived from a symbol: an address or a table slot.
    Address(Ty, i64, SymbolId),
    /// Operators carry the type of their operands.
    Unary(Ty, UnOp),
    Binary(Ty, BinOp),
    RefNull(HeapType),
    RefFunc(FuncId),

    Load(Access, MemArg),
    Store(Access, MemArg),
    MemorySize(MemoryId),
    MemoryGrow(MemoryId),
    MemoryFill(MemoryId),
    /// Destination, then source.
    MemoryCopy(MemoryId, MemoryId),
    MemoryInit(DataId, MemoryId),
    DataDrop(DataId),

    Opaque(OpaqueId),
}

const _: () = assert!(size_of::<Op>() == 16);

/// The shape of a load or store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub ty: Ty,
    pub bytes: u8,
    /// Whether a narrow load extends the sign.
    pub signed: bool,
}

impl Access {
    pub const fn whole(ty: Ty) -> Access {
        Access { ty, bytes: if matches!(ty, Ty::I32 | Ty::F32) { 4 } else { 8 }, signed: false }
    }

    /// What a load gives if it reads the low bytes of `bits`.
    pub fn extend(self, bits: i64) -> i64 {
        let unused = 64 - 8 * self.bytes;
        self.ty.wrap(if self.signed { bits << unused >> unused } else { ((bits << unused) as u64 >> unused) as i64 })
    }
}

/// A load or store whose offset does not fit here is an [`Opaque`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemArg {
    pub offset: u32,
    /// The symbol that the linker derived the offset from.
    pub symbol: Option<SymbolId>,
    pub align_log2: u8,
    memory: u16,
}

impl MemArg {
    pub fn new(memory: MemoryId, offset: u32, align_log2: u8) -> MemArg {
        MemArg { offset, symbol: None, align_log2, memory: memory.0 as u16 }
    }

    pub fn memory(self) -> MemoryId {
        MemoryId(self.memory.into())
    }

    pub fn with_offset(self, offset: u32) -> MemArg {
        MemArg { offset, ..self }
    }

    pub fn with_symbol(self, symbol: Option<SymbolId>) -> MemArg {
        MemArg { symbol, ..self }
    }
}

impl Op {
    pub fn i32(value: i32) -> Op {
        Op::Const(Ty::I32, value.into())
    }

    /// The shortest unconditional branch to `target`.
    pub fn jump(target: Label) -> Op {
        if target == Label::FUNCTION { Op::Return } else { Op::Br(target) }
    }

    /// Where a `br` or `return` goes.
    #[inline]
    pub fn jump_target(self) -> Option<Label> {
        match self {
            Op::Br(target) => Some(target),
            Op::Return => Some(Label::FUNCTION),
            _ => None,
        }
    }

    /// The scope that this op begins.
    #[inline]
    pub fn opens(self) -> Option<Label> {
        match self {
            Op::Block(label) | Op::Loop(label) | Op::If(label) | Op::Try(label) | Op::TryTable(label, _) => Some(label),
            _ => None,
        }
    }

    /// The scope in which this op ends one arm and begins the next.
    #[inline]
    pub fn divides(self) -> Option<Label> {
        match self {
            Op::Else(label) | Op::Catch(label, _) => Some(label),
            _ => None,
        }
    }

    /// The scope that this op ends.
    #[inline]
    pub fn closes(self) -> Option<Label> {
        match self {
            Op::End(label) | Op::Delegate(label, _) => Some(label),
            _ => None,
        }
    }

    #[inline]
    pub fn ends_arm(self) -> bool {
        self.divides().is_some() || self.closes().is_some()
    }

    /// Whether this is a marker, a branch or a terminator.
    #[inline]
    pub fn is_control(self) -> bool {
        use Op::*;
        matches!(
            self,
            Block(_) | Loop(_) | If(_) | Else(_) | End(_) | Br(_) | BrIf(_) | BrTable(_) | Return | Unreachable
        ) || matches!(self, BrOnNull(_) | BrOnNonNull(_) | BrOnCast(..) | BrOnCastFail(..))
            || matches!(self, TryTable(..) | Try(_) | Catch(..) | Delegate(..) | Throw(_) | ThrowRef | Rethrow(_))
            || self.is_tail_call()
    }

    /// Whether this calls a function: by name, through a table or through a reference, as a tail call or not.
    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Op::Call(_) | Op::CallIndirect(..) | Op::CallRef(_)) || self.is_tail_call()
    }

    #[inline]
    pub fn is_tail_call(self) -> bool {
        matches!(self, Op::ReturnCall(_) | Op::ReturnCallIndirect(..) | Op::ReturnCallRef(_))
    }

    /// Whether control never reaches the next op from this one.
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        self.is_tail_call()
            || matches!(self, Unreachable | Br(_) | BrTable(_) | Return | Throw(_) | ThrowRef | Rethrow(_))
    }

    /// The scope that this op opens, divides or closes.
    #[inline]
    pub fn scope_mut(&mut self) -> Option<&mut Label> {
        use Op::*;
        match self {
            Block(label) | Loop(label) | If(label) | Try(label) | TryTable(label, _) => Some(label),
            Else(label) | Catch(label, _) | End(label) | Delegate(label, _) => Some(label),
            _ => None,
        }
    }

    /// The one label that this op branches or throws to. Jump tables and handlers hold theirs in the body.
    #[inline]
    pub fn target_mut(&mut self) -> Option<&mut Label> {
        use Op::*;
        match self {
            Br(label) | BrIf(label) | BrOnNull(label) | BrOnNonNull(label) | Rethrow(label) => Some(label),
            BrOnCast(label, ..) | BrOnCastFail(label, ..) | Delegate(_, label) => Some(label),
            _ => None,
        }
    }

    #[inline]
    pub fn local(mut self) -> Option<Local> {
        self.local_mut().copied()
    }

    #[inline]
    pub fn local_mut(&mut self) -> Option<&mut Local> {
        match self {
            Op::LocalGet(local) | Op::LocalSet(local) | Op::LocalTee(local) => Some(local),
            _ => None,
        }
    }

    /// The function that this op calls by name.
    #[inline]
    pub fn callee(self) -> Option<FuncId> {
        match self {
            Op::Call(func) | Op::ReturnCall(func) => Some(func),
            _ => None,
        }
    }
}
