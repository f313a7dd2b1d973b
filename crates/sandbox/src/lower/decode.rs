//! What the sandbox has to know about the instructions that are opaque to the IR.

use ir::*;
use wasmparser::Operator;

#[derive(Clone, Copy)]
pub(crate) enum Decoded {
    /// Touches no state, and wasmi runs it.
    Arithmetic,
    /// A vector load or store, or one with a very large offset.
    Access(Span),
    Atomic(Atomic, Span),
    Fence,
    IsNull,
    AsNonNull,
    Table(TableOp),
    /// Names it.
    Unsupported(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub memory: MemoryId,
    pub offset: u64,
    pub bytes: u8,
}

#[derive(Clone, Copy)]
pub(crate) enum Atomic {
    Notify,
    Load,
    Store(Ty),
    /// Computes the new value from the old one and the operand.
    Update(Ty, fn(u64, u64) -> u64),
    CompareExchange(Ty),
}

#[derive(Clone, Copy)]
pub(crate) enum TableOp {
    Get(TableId),
    Set(TableId),
    Size(TableId),
    Grow(TableId),
    Fill(TableId),
    /// Destination, then source.
    Copy(TableId, TableId),
    Init(TableId, ElemId),
    Drop(ElemId),
}

pub(crate) fn decode(opaque: &Opaque) -> Decoded {
    use Operator as O;
    let operator = opaque.operator();
    let span = memarg(&operator).and_then(|memarg| match opaque.uses[..] {
        [Item::Memory(memory)] => Some(Span { memory, offset: memarg.offset, bytes: 1 << memarg.max_align }),
        _ => None,
    });
    Decoded::Table(match operator {
        O::TableGet { table } => TableOp::Get(TableId(table)),
        O::TableSet { table } => TableOp::Set(TableId(table)),
        O::TableSize { table } => TableOp::Size(TableId(table)),
        O::TableGrow { table } => TableOp::Grow(TableId(table)),
        O::TableFill { table } => TableOp::Fill(TableId(table)),
        O::TableCopy { dst_table, src_table } => TableOp::Copy(TableId(dst_table), TableId(src_table)),
        O::TableInit { elem_index, table } => TableOp::Init(TableId(table), ElemId(elem_index)),
        O::ElemDrop { elem_index } => TableOp::Drop(ElemId(elem_index)),
        O::RefIsNull => return Decoded::IsNull,
        O::RefAsNonNull => return Decoded::AsNonNull,
        O::AtomicFence { .. } => return Decoded::Fence,
        _ => {
            return match (opaque.proposal(), span) {
                (Features::THREADS, Some(span)) => match atomic(opaque.bytes[1]) {
                    Some(atomic) => Decoded::Atomic(atomic, span),
                    None => Decoded::Unsupported("a wait for another thread"),
                },
                (_, Some(span)) => Decoded::Access(span),
                (Features::SIMD | Features::WIDE_ARITHMETIC, _) => Decoded::Arithmetic,
                (Features::RELAXED_SIMD, _) => Decoded::Unsupported("relaxed SIMD"),
                _ => Decoded::Unsupported("a GC instruction"),
            };
        }
    })
}

/// The opcodes after the prefix come in rows of seven: one row for each operation, one column for each width.
fn atomic(opcode: u8) -> Option<Atomic> {
    const FIRST_LOAD: u8 = 0x10;
    const TYPES: [Ty; 7] = [Ty::I32, Ty::I64, Ty::I32, Ty::I32, Ty::I64, Ty::I64, Ty::I64];
    if opcode == 0 {
        return Some(Atomic::Notify);
    }
    let cell = usize::from(opcode.checked_sub(FIRST_LOAD)?);
    let ty = TYPES[cell % 7];
    Some(match cell / 7 {
        0 => Atomic::Load,
        1 => Atomic::Store(ty),
        2 => Atomic::Update(ty, u64::wrapping_add),
        3 => Atomic::Update(ty, u64::wrapping_sub),
        4 => Atomic::Update(ty, |old, operand| old & operand),
        5 => Atomic::Update(ty, |old, operand| old | operand),
        6 => Atomic::Update(ty, |old, operand| old ^ operand),
        7 => Atomic::Update(ty, |_, operand| operand),
        _ => Atomic::CompareExchange(ty),
    })
}

#[allow(unused_variables, unreachable_patterns)]
fn memarg(operator: &Operator) -> Option<wasmparser::MemArg> {
    macro_rules! if_memarg {
        (memarg $value:ident) => {
            Some(*$value)
        };
        ($other:ident $value:ident) => {
            None
        };
    }
    macro_rules! by_operator {
        ($(@$proposal:ident $name:ident $({ $($field:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
            match operator {
                $(Operator::$name $({ $($field),* })? => None $($(.or(if_memarg!($field $field)))*)?,)*
                _ => None,
            }
        };
    }
    wasmparser::for_each_operator!(by_operator)
}
