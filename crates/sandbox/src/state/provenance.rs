//! Which bytes and globals derive from an address or a table slot.

use super::pages::Pages;
use super::tags;
use ir::Module;
use ir::link::Link;
use std::collections::BTreeSet;
use std::sync::Arc;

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
pub(crate) fn followed(module: &Module) -> Option<&Link> {
    module.link.as_ref().filter(|_| module.memories.ids() == [Link::MEMORY])
}
