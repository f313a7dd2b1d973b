//! Makes each heap block of a snapshot an object of its own, so that those which nothing reaches can go.
//!
//! Only a block that the allocator returned with a tag becomes one: a pointer to it then shows, however it is
//! disguised. A word without a tag counts as a pointer too if its value lies in a block. The chunks' heads, the free
//! chunks and all other blocks stay part of [`Link::heap`].

use crate::state::pages::Pages;

use ir::link::{Link, Object, Pointer, Ranges, Symbol, SymbolKind};
use ir::{Id, SymbolId};
use rangemap::RangeMap;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use toolchains::allocator::Heap;

/// Every later analysis takes time for each object.
const MAX_BLOCKS: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Blocks {
    /// Each block with the address at its end, which a pointer may hold too.
    targets: RangeMap<u64, SymbolId>,
    /// The heads and the free chunks, which hold nothing of the program's.
    pub bookkeeping: Ranges,
    /// Whether a block is left in [`Link::heap`].
    pub has_others: bool,
}

impl Blocks {
    /// `tagged` are the addresses that the allocator returned. The blocks of an earlier snapshot keep their symbols.
    pub fn split(link: &mut Link, heap: Option<&Heap>, tagged: &BTreeSet<u64>) -> Blocks {
        let mut earlier = BTreeMap::new();
        for (index, symbol) in link.symbols.iter_mut().enumerate().filter(|(_, symbol)| symbol.is_block()) {
            if let SymbolKind::Object(Object { extent, .. }) = &mut symbol.kind {
                earlier.insert(extent.start, SymbolId::new(index));
                extent.end = extent.start;
            }
        }
        let Some(heap) = heap else { return Blocks { has_others: true, ..Blocks::default() } };
        let mut blocks = Blocks { bookkeeping: heap.segments.iter().cloned().collect(), ..Blocks::default() };
        for extent in &heap.blocks {
            blocks.bookkeeping.remove(extent.clone());
            let mut symbol = Link::heap();
            if tagged.contains(&extent.start) && heap.blocks.len() <= MAX_BLOCKS {
                symbol = earlier.get(&extent.start).copied().unwrap_or_else(|| {
                    link.symbols.push(Symbol { name: Link::BLOCK.into(), kind: SymbolKind::Heap, pin: None });
                    SymbolId::new(link.symbols.len() - 1)
                });
                link.symbols[symbol].kind = SymbolKind::Object(Object { extent: extent.clone(), is_read_only: false });
            }
            blocks.has_others |= symbol == Link::heap();
            blocks.targets.insert(extent.start..extent.end + 1, symbol);
        }
        blocks
    }

    /// Adds a pointer for each aligned word of `range` whose value lies in a block, unless it is one of `plain`.
    pub fn find_by_value(&self, bytes: &Pages, range: &Range<u64>, plain: &[u64], pointers: &mut Vec<Pointer>) {
        let start = range.start.next_multiple_of(4);
        let bytes = bytes.read(start as usize..range.end as usize);
        for (&word, address) in bytes.as_chunks().0.iter().zip((start..).step_by(4)) {
            if let Some(&target) = self.targets.get(&u32::from_le_bytes(word).into())
                && plain.binary_search(&address).is_err()
            {
                pointers.push(Pointer { address, len: 4, target });
            }
        }
    }
}
