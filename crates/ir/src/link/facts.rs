//! Symbols, objects and pointers.

use super::ranges::Ranges;
use crate::ids::*;
use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub struct Link {
    /// Indexed by [`SymbolId`].
    pub symbols: Vec<Symbol>,
    /// The bytes of the initial memory that derive from a symbol, in the order of their addresses.
    pub pointers: Vec<Pointer>,
    /// The linker's names, which outlive `--strip-debug`. A function may have several.
    pub functions: Vec<(String, FuncId)>,
    pub stack_pointer: Option<GlobalId>,
    /// The table that function pointers index.
    pub table: Option<TableId>,
    /// The objects whose slots a language lets code only call, and only from where they are. In order.
    pub method_tables: Vec<SymbolId>,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    /// Not demangled. A slot has the name of its function.
    pub name: String,
    pub kind: SymbolKind,
    /// Why the symbol is live, and may be written, whatever the code does.
    pub pin: Option<Pin>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Object(Object),
    /// An index of [`Link::table`].
    Slot(u64),
    /// The heap, the stack, and all other memory that belongs to no object.
    Heap,
}

/// Only read-only objects overlap, as strings with a common tail do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub extent: Range<u64>,
    pub is_read_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin {
    /// The linker was told to keep it, or its address is in a place that no analysis follows.
    Retained,
    /// An exported global points at it.
    Exported,
    /// Start-up disguised its address, or left it in a global or a local.
    StartUp,
}

/// Bytes of memory that hold an address or a slot, or a part of one. Those of uncertain origin overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pointer {
    pub address: u64,
    pub len: u32,
    pub target: SymbolId,
}

/// Why a module's relocations are ignored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    #[error("they cannot be read: {0}")]
    Malformed(String),
    #[error("{0}: the module has been rewritten since the link, or was linked with --compress-relocations")]
    Stale(&'static str),
    #[error("{0}, so some are missing")]
    Partial(&'static str),
    #[error("the module's addresses are chosen when it is loaded")]
    Relocatable,
    /// A tool that is known rewrote the module, and this says what stands in the way.
    #[error("{0}")]
    Rewritten(&'static str),
}

impl From<wasmparser::Error> for Unusable {
    fn from(error: wasmparser::Error) -> Self {
        Unusable::Malformed(error.message().into())
    }
}

impl Symbol {
    pub fn object(&self) -> Option<&Object> {
        if let SymbolKind::Object(object) = &self.kind { Some(object) } else { None }
    }

    /// Whether this is a block that start-up got from the allocator. Its header belongs to [`Link::heap`].
    pub fn is_block(&self) -> bool {
        self.name == Link::BLOCK
    }
}

impl Pointer {
    /// A longer run of bytes that may point into the heap is cut into pieces.
    pub const MAX_LEN: u32 = 256;

    pub fn extent(&self) -> Range<u64> {
        self.address..self.address + u64::from(self.len)
    }
}

impl Link {
    /// The memory that addresses refer to.
    pub const MEMORY: MemoryId = MemoryId(0);

    /// The name of every baked heap block.
    pub const BLOCK: &str = "[heap block]";

    /// The one symbol of the kind [`SymbolKind::Heap`].
    pub fn heap() -> SymbolId {
        SymbolId::new(0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (SymbolId, &Symbol)> + Clone {
        self.symbols.iter().enumerate().map(|(index, symbol)| (SymbolId::new(index), symbol))
    }

    pub fn objects(&self) -> impl Iterator<Item = (SymbolId, &Object)> + Clone {
        self.iter().filter_map(|(id, symbol)| Some((id, symbol.object()?)))
    }

    pub fn function(&self, name: &str) -> Option<FuncId> {
        self.functions.iter().find(|(other, _)| other == name).map(|&(_, func)| func)
    }

    /// The pointers that begin in `range`. None crosses the edge of an object.
    pub fn pointers_in(&self, range: &Range<u64>) -> &[Pointer] {
        let position = |address| self.pointers.partition_point(|pointer| pointer.address < address);
        &self.pointers[position(range.start)..position(range.end)]
    }

    /// The pointers that have a byte in `range`.
    pub fn pointers_over(&self, range: &Range<u64>) -> impl Iterator<Item = &Pointer> {
        let near = range.start.saturating_sub(Pointer::MAX_LEN.into())..range.end;
        self.pointers_in(&near).iter().filter(|pointer| pointer.extent().end > range.start)
    }

    /// The memory that a symbol stands for.
    pub fn extents(&self, symbol: SymbolId) -> Vec<Range<u64>> {
        match &self.symbols[symbol].kind {
            SymbolKind::Object(object) => vec![object.extent.clone()],
            SymbolKind::Slot(_) => Vec::new(),
            SymbolKind::Heap => self.gaps(),
        }
    }

    /// The ranges of memory that belong to [`Link::heap`], in order.
    pub fn gaps(&self) -> Vec<Range<u64>> {
        Ranges::from_iter(self.objects().map(|(_, object)| object.extent.clone())).complement().iter().collect()
    }

    pub fn set_read_only(&mut self, symbol: SymbolId, is_read_only: bool) {
        if let SymbolKind::Object(object) = &mut self.symbols[symbol].kind {
            object.is_read_only = is_read_only;
        }
    }

    pub fn pin(&mut self, symbol: SymbolId, pin: Pin) {
        self.symbols[symbol].pin.get_or_insert(pin);
    }
}
