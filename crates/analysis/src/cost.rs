//! The one cost model. The functions count bytes in the encoded module, and [`Model`] says what those cost the user.

mod compressed;

pub use ir::leb::{signed_len as signed, unsigned_len as unsigned};
use ir::{BinOp, Body, Module, Op, Ty, UnOp};

/// `block`, its type and its `end`.
pub const SCOPE: usize = 3;
pub const BRANCH: usize = 2;
pub const LOCAL: usize = 2;
/// A function's entry in the function section, its length, its count of locals and its `end`.
pub const FUNCTION: usize = 4;

/// A data segment at an address and of a length that take two or three bytes each.
pub const SEGMENT: usize = 7;
/// The flags, offset and length of an element segment, or of the shortest data segment.
pub const SHORT_SEGMENT: usize = 5;
/// A `memory.init` or a `memory.fill` with its three constants.
pub const BULK_WRITE: usize = 12;

/// What the user pays for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// The bytes of the file.
    Raw,
    /// What is left of them after a compressor that finds repeats this far back.
    Compressed { window: usize },
}

impl Default for Model {
    fn default() -> Model {
        Model::BROTLI
    }
}

impl Model {
    pub const GZIP: Model = Model::Compressed { window: compressed::GZIP_WINDOW };
    pub const BROTLI: Model = Model::Compressed { window: 4 << 20 };

    /// The price of this many bytes of ordinary code.
    pub fn code(self, bytes: usize) -> usize {
        match self {
            Model::Raw => bytes,
            Model::Compressed { .. } => bytes * 2 / 5,
        }
    }

    /// Code that repeats other code costs as much as this many bytes of ordinary code.
    #[inline]
    pub fn repeated(self, bytes: usize) -> usize {
        match self {
            Model::Raw => bytes,
            Model::Compressed { .. } => bytes / 5,
        }
    }

    /// Bytes that nothing predicts, such as a function's index or length, cost as much as this many of ordinary code.
    pub fn irregular(self, bytes: usize) -> usize {
        match self {
            Model::Raw => bytes,
            Model::Compressed { .. } => 2 * bytes,
        }
    }

    /// The price of these bytes in a data segment. Compressed, it takes about 10 ms a megabyte, and a byte costs less
    /// among others like it: so price all of a memory's contents at once.
    pub fn data(self, bytes: &[u8]) -> usize {
        match self {
            Model::Raw => bytes.len(),
            Model::Compressed { window } => compressed::estimate(bytes, window),
        }
    }

    /// The price of starting another data segment.
    pub fn segment(self) -> usize {
        match self {
            Model::Raw => SEGMENT,
            Model::Compressed { .. } => 4,
        }
    }

    /// The longest run of zeros that a segment holds. A compressor codes any run in fewer bits than a header, but the
    /// file also has to be held and decoded.
    pub fn most_zeros_kept(self) -> usize {
        match self {
            Model::Raw => SEGMENT,
            Model::Compressed { .. } => 14,
        }
    }
}

/// The header of an active data segment: the flags, `i32.const` and `end`, the signed address and the length.
pub fn segment(extent: &std::ops::Range<u64>) -> usize {
    3 + unsigned(extent.start.saturating_mul(2)) + unsigned(extent.end - extent.start)
}

pub fn constant(ty: Ty, bits: i64) -> usize {
    1 + if ty.is_int() { signed(bits) } else { ty.bits() as usize / 8 }
}

/// Indices are not known until layout, so this is the cost for a function of middling rank.
pub fn call(module: &Module) -> usize {
    1 + unsigned(module.funcs.ids().len() as u64 / 2)
}

#[inline]
pub fn op(module: &Module, body: &Body, op: Op) -> usize {
    use Op::*;
    match op {
        Nop => 0,
        Const(ty, bits) | Address(ty, bits, _) => constant(ty, bits),
        Load(_, at) | Store(_, at) => 2 + unsigned(at.offset.into()),
        Call(_) | ReturnCall(_) | RefFunc(_) => call(module),
        Unary(_, UnOp::SaturateS(_) | UnOp::SaturateU(_)) => 2,
        Unreachable | Else(_) | End(_) | Return | ThrowRef | Drop | Select(None) | Unary(..) | Binary(..) => 1,
        BrTable(table) => 2 + body.jump_tables[table].len(),
        TryTable(_, handlers) => 3 + 3 * body.handlers[handlers].len(),
        CallIndirect(..) | ReturnCallIndirect(..) | MemoryFill(_) | DataDrop(_) | Select(Some(_)) => 3,
        MemoryCopy(..) | MemoryInit(..) => 4,
        Opaque(id) => module.opaques[id].bytes.len(),
        _ => 2,
    }
}

pub fn code(module: &Module, body: &Body, code: &[Op]) -> usize {
    code.iter().map(|&each| op(module, body, each)).sum()
}

/// What it costs to negate the condition that `last` leaves, once the peephole pass has run.
pub fn negation(last: Op) -> isize {
    match last {
        Op::Unary(Ty::I32, UnOp::Eqz) => -1,
        Op::Binary(Ty::I32, BinOp::Xor | BinOp::Sub) => 0,
        Op::Binary(_, operator) if operator.negated().is_some() => 0,
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_change_where_leb128_does() {
        assert_eq!([0, 127, 128, 16383, 16384, u64::MAX].map(unsigned), [1, 1, 2, 2, 3, 10]);
        assert_eq!([0, 63, 64, -64, -65, 8191, 8192, i64::MIN].map(signed), [1, 1, 2, 1, 2, 2, 3, 10]);
    }
}
