//! Keeps the linker's facts true across pre-execution, and uses them to make a snapshot smaller.
//!
//! The words that start-up writes have no relocations. So the copy carries [`tags`] beside its values ([`shadow`]),
//! which [`relink`] turns into pointers and pins. Freed heap and dead stack are cleared on the way ([`dead_bytes`]).

pub(crate) mod constructors;
pub(crate) mod dead_bytes;
pub(crate) mod estimate;
pub(crate) mod relink;
pub(crate) mod shadow;
mod tags;

use crate::pages::Pages;
use ir::link::Link;
use ir::*;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The tags of this many arguments or results are passed on. Those of any more are pinned.
const REGISTERS: usize = 12;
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
    first_global: usize,
    own_globals: usize,
}

impl Extras {
    pub fn new(module: &Module, tags: MemoryId, pin: FuncId, first_global: GlobalId) -> Option<Extras> {
        let link = followed(module)?;
        let (first_global, own_globals) = (first_global.index(), module.globals.id_limit());
        Some(Extras { tags, pin, stack_pointer: link.stack_pointer, first_global, own_globals })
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

    fn register(&self, index: usize) -> GlobalId {
        GlobalId::new(self.first_global + 1 + index)
    }

    /// Holds the tag of one of the module's globals.
    pub fn global(&self, global: GlobalId) -> GlobalId {
        self.register(REGISTERS + global.index())
    }
}

/// What derives from a symbol at one moment.
#[derive(Clone, Default)]
pub(crate) struct Provenance {
    /// The tag of each byte of memory.
    pub tags: Pages,
    /// The tags that were pinned until then.
    pub pinned: Arc<BTreeSet<u64>>,
    /// The tags of the module's globals.
    pub globals: Vec<u64>,
}

impl Provenance {
    pub fn initial(module: &Module) -> Option<Provenance> {
        let link = followed(module)?;
        let mut pages = Pages::default();
        for run in link.pointers.chunk_by(|a, b| a.address / 4096 == b.address / 4096) {
            let start = run[0].address as usize;
            let mut bytes = vec![0; run[run.len() - 1].address as usize + 4 - start];
            for pointer in run {
                bytes[pointer.address as usize - start..][..4]
                    .copy_from_slice(&tags::tag_of(pointer.target).to_le_bytes());
            }
            pages.write(start, &bytes);
        }
        Some(Provenance { tags: pages, ..Provenance::default() })
    }
}

/// Addresses are followed in a module with link facts and one memory.
fn followed(module: &Module) -> Option<&Link> {
    module.link.as_ref().filter(|_| module.memories.ids() == [Link::MEMORY])
}
