//! A WebAssembly module in a form made for rewriting.
//!
//! A function body is a flat array of 16-byte [`Op`]s in execution order, so an expression is a slice and no walk
//! recurses. Items keep their ids from [`read`] to [`write`], which alone turns ids into indices.

mod arena;
mod block_params;
mod body;
mod code;
mod const_expr;
mod edits;
mod effects;
mod evaluate;
mod ids;
mod image;
mod indices;
mod kinds;
pub mod leb;
pub mod link;
mod module;
mod names;
mod numeric;
mod op;
mod opaque;
mod opcodes;
mod read;
mod read_body;
mod references;
mod runs;
mod semantics;
mod settled;
mod types;
mod unset_locals;
mod uses;
mod verify;
mod write;
mod write_body;
mod write_names;

pub use arena::Arena;
pub use body::{Body, Handler, Scope};
pub use code::Code;
pub use const_expr::ConstExpr;
pub use edits::Edits;
pub use effects::Effects;
pub use ids::*;
pub use image::{Image, Run};
pub use kinds::Kinds;
pub use module::*;
pub use names::{demangle, matches_pattern};
pub use numeric::{BinOp, Ty, UnOp};
pub use op::{Access, MemArg, Op};
pub use opaque::{Meaning, Opaque};
pub use read::{FEATURES, ReadError, ReadOptions, read, validate};
pub use runs::{join_closest, nonzero_runs};
pub use settled::{Settled, Tolerance};
pub use verify::{Violation, verify};
pub use wasmparser::{
    BlockType, FuncType, GlobalType, HeapType, MemoryType, RefType, TableType, ValType, WasmFeatures as Features,
};
pub use write::{Encoded, EncodedFunc, WriteOptions, write};
pub use write_body::encode_body;
