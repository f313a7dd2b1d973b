//! What the linker knew: which object or table slot each address in the code and the data belongs to.
//!
//! These facts rest on what `--gc-sections` assumes, that an object is reached only through its own address.

mod conventions;
mod copied;
mod facts;
mod in_module;
mod objects;
mod ranges;
mod read;
mod relocate;
mod symbols;

pub use copied::copied_segments;
pub use facts::{Link, Object, Pin, Pointer, Symbol, SymbolKind, Unusable};
pub use ranges::Ranges;
pub(crate) use read::{Sections, attach, is_object_file};
