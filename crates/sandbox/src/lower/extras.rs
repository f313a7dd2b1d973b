//! What the copy has in order to follow addresses, if the module has link facts.

use crate::state::provenance::{followed, statics};
use ir::*;
use std::ops::Range;

/// The tags of this many arguments or results are passed on. Those of any more are pinned.
pub(crate) const REGISTERS: usize = 12;
/// The copy runs about this many times the instructions of the module.
const SLOWDOWN: u64 = 3;

/// What the copy needs in order to carry tags. The globals are all `i64`.
#[derive(Clone, Copy)]
pub(crate) struct Extras {
    /// As large as the linker's memory.
    pub tags: MemoryId,
    /// Takes a tag.
    pub pin: FuncId,
    pub stack_pointer: Option<GlobalId>,
    /// Where the objects begin and end.
    pub statics: (u64, u64),
    first_global: usize,
    own_globals: usize,
}

impl Extras {
    pub fn new(module: &Module, tags: MemoryId, pin: FuncId, first_global: GlobalId) -> Option<Extras> {
        let link = followed(module)?;
        let (first_global, own_globals) = (first_global.index(), module.globals.id_limit());
        let Range { start, end } = statics(link);
        Some(Extras { tags, pin, statics: (start, end), stack_pointer: link.stack_pointer, first_global, own_globals })
    }

    /// The fuel that the copy needs for each unit that the module would.
    pub fn fuel_scale(extras: Option<Extras>) -> u64 {
        extras.map_or(1, |_| SLOWDOWN)
    }

    pub fn global_count(&self) -> usize {
        1 + REGISTERS + self.own_globals
    }

    /// The complement of the lowest value that the stack pointer has been given, so that it can start at zero.
    pub fn deepest(&self) -> GlobalId {
        GlobalId::new(self.first_global)
    }

    pub fn register(&self, index: usize) -> GlobalId {
        GlobalId::new(self.first_global + 1 + index)
    }

    /// Holds the tag of one of the module's globals.
    pub fn global(&self, global: GlobalId) -> GlobalId {
        self.register(REGISTERS + global.index())
    }
}
