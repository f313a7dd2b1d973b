//! Instructions that pass through: SIMD, atomics, table and GC operations.

use crate::effects::Effects;
use crate::ids::{Item, SymbolId};
use crate::indices::{valid, visiting};
use wasm_encoder::{Encode, reencode::Reencode};
use wasmparser::{BinaryReader, Operator, OperatorsReader, RefType, ValType, WasmFeatures as Features};

/// An instruction without control flow, of which passes know only the operands and effects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Opaque {
    /// The shortest encoding, with ids for indices.
    pub bytes: Box<[u8]>,
    pub pops: usize,
    pub pushes: usize,
    /// The type of a single result, unless that depends on the operand's.
    pub result: Option<ValType>,
    pub meaning: Meaning,
    pub effects: Effects,
    pub uses: Box<[Item]>,
    /// The symbol that the linker derived a memory offset from.
    pub symbol: Option<SymbolId>,
}

/// What passes know of an [`Opaque`] besides its effects. Each but `Unknown` takes one reference and leaves one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    Unknown,
    IsNull,
    AsNonNull,
    Test(RefType),
    Cast(RefType),
    /// Reads a field, an array's length or an `i31`, and traps only on null.
    Get,
}

impl Opaque {
    pub fn new(operator: Operator, (pops, pushes): (usize, usize), result: Option<ValType>) -> Opaque {
        let proposal = proposal(&operator);
        let (mut bytes, mut uses) = (Vec::new(), Vec::new());
        valid(visiting(|item| uses.push(item)).instruction(operator)).encode(&mut bytes);
        let is_arithmetic = (Features::SIMD | Features::RELAXED_SIMD | Features::WIDE_ARITHMETIC).intersects(proposal);
        let effects = match (is_arithmetic, uses.is_empty(), pushes) {
            (true, true, _) => Effects::empty(),
            (true, false, 1) => Effects::READS_HEAP | Effects::TRAPS,
            _ => Effects::READS_HEAP | Effects::WRITES_HEAP | Effects::TRAPS,
        };
        Opaque {
            bytes: bytes.into(),
            pops,
            pushes,
            result,
            meaning: Meaning::Unknown,
            effects,
            uses: uses.into(),
            symbol: None,
        }
    }

    pub(crate) fn trapping(&self) -> Opaque {
        Opaque { effects: self.effects | Effects::TRAPS, ..self.clone() }
    }

    pub fn operator(&self) -> Operator<'_> {
        OperatorsReader::new(BinaryReader::new(&self.bytes, 0)).read().expect("these bytes are one instruction")
    }

    pub fn proposal(&self) -> Features {
        proposal(&self.operator())
    }
}

/// The proposal that brought `operator`, or none.
pub(crate) fn proposal(operator: &Operator) -> Features {
    macro_rules! feature {
        (mvp) => {
            Features::empty()
        };
        (sign_extension) => {
            Features::SIGN_EXTENSION
        };
        (saturating_float_to_int) => {
            Features::SATURATING_FLOAT_TO_INT
        };
        (bulk_memory) => {
            Features::BULK_MEMORY
        };
        (reference_types) => {
            Features::REFERENCE_TYPES
        };
        (tail_call) => {
            Features::TAIL_CALL
        };
        (threads) => {
            Features::THREADS
        };
        (simd) => {
            Features::SIMD
        };
        (relaxed_simd) => {
            Features::RELAXED_SIMD
        };
        (exceptions) => {
            Features::EXCEPTIONS
        };
        (legacy_exceptions) => {
            Features::LEGACY_EXCEPTIONS
        };
        (function_references) => {
            Features::FUNCTION_REFERENCES
        };
        (gc) => {
            Features::GC
        };
        (wide_arithmetic) => {
            Features::WIDE_ARITHMETIC
        };
        ($refused:ident) => {
            Features::empty()
        };
    }
    macro_rules! by_operator {
        ($(@$proposal:ident $name:ident $({ $($fields:tt)* })? => $visit:ident ($($arity:tt)*))*) => {
            match operator {
                Operator::MemoryCopy { .. } | Operator::MemoryFill { .. } => Features::BULK_MEMORY_OPT,
                $(#[allow(unreachable_patterns)] Operator::$name { .. } => feature!($proposal),)*
                _ => Features::empty(),
            }
        };
    }
    wasmparser::for_each_operator!(by_operator)
}
