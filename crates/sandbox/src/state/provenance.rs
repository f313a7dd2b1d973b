//! Which bytes and globals derive from an address or a table slot.

use super::pages::Pages;
use super::tags;
use ir::Module;
use ir::link::Link;
use std::collections::BTreeSet;
use std::ops::Range;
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
    /// The complement of the lowest value that the stack pointer has been given.
    pub depth: u64,
    /// The addresses that the allocator returned with a tag, and has not been given back.
    pub blocks: Arc<BTreeSet<u64>>,
}

impl Provenance {
    pub fn initial(module: &Module) -> Option<Provenance> {
        let link = followed(module)?;
        let (mut tags, mut pinned) = (Vec::new(), BTreeSet::new());
        // A stack of many megabytes may come first.
        let first = link.pointers.first().map_or(0, |pointer| pointer.address);
        for pointer in &link.pointers {
            let (offset, tag) = ((pointer.address - first) as usize, tags::tag_of(link, pointer.target));
            // An earlier run may have left a part of a pointer, or one with several possible targets.
            let is_plain = matches!(pointer.len, 4 | 8) && tags.len() <= offset;
            if tag != 0 && is_plain {
                tags.resize(offset, 0);
                tags.extend(tag.to_le_bytes());
            } else if tag != 0 {
                pinned.insert(tag.into());
            }
        }
        let blocks = link.objects().filter(|&(id, block)| link.symbols[id].is_block() && !block.extent.is_empty());
        let blocks = Arc::new(blocks.map(|(_, block)| block.extent.start).collect());
        let mut provenance = Provenance { pinned: Arc::new(pinned), blocks, ..Provenance::default() };
        provenance.tags.write(first as usize, &tags);
        Some(provenance)
    }
}

/// From the first object to the end of the last that is not a heap block.
pub(crate) fn statics(link: &Link) -> Range<u64> {
    let objects = link.objects().filter(|&(id, _)| !link.symbols[id].is_block());
    let extents = objects.map(|(_, object)| object.extent.clone());
    extents.reduce(|hull, next| hull.start.min(next.start)..hull.end.max(next.end)).unwrap_or(0..0)
}

/// Addresses are followed in a module with link facts and one memory.
pub(crate) fn followed(module: &Module) -> Option<&Link> {
    module.link.as_ref().filter(|_| module.memories.ids() == [Link::MEMORY])
}
