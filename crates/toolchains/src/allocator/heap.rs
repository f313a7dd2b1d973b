//! Finds dlmalloc's heap in the bytes of a memory, and walks every chunk of it.
//!
//! It needs no name, and no order of the allocator's fields, which rustc chooses freely. If any chunk breaks one of
//! dlmalloc's invariants, as in the middle of an operation or under another allocator, there is no heap.
//!
//! A chunk begins with two words: the size of the chunk before it, if that is free, and a head with its own size and
//! two flags. A block is the rest, and the first word of the next chunk.

use std::ops::Range;

const PREVIOUS_IN_USE: u64 = 1;
const IN_USE: u64 = 2;
/// The bits of a head that are no part of its size.
pub const FLAGS: u64 = 7;
/// The allocator's other fields lie within this many words of the record of its first segment.
const STATE_WORDS: u64 = 128;
/// A free chunk of this size is in a tree, and a smaller one in a list.
const MIN_TREE_CHUNK: u64 = 256;
const LIST_WORDS: u64 = 2;
const TREE_WORDS: u64 = 6;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heap {
    /// The memory that the allocator has taken.
    pub segments: Vec<Range<u64>>,
    /// What the program may use of each chunk that is in use, in order.
    pub blocks: Vec<Range<u64>>,
    /// The parts of free chunks that the allocator does not read.
    pub unused: Vec<Range<u64>>,
}

impl Heap {
    /// The allocator's state is among the `statics`, and the heap above them. `memory` begins where they do. `word` is
    /// the size of an address.
    pub fn find(memory: &[u8], word: u64, statics: Range<u64>) -> Option<Heap> {
        let (extent, steps_left) = (statics.start..statics.start + memory.len() as u64, memory.len() as u64);
        let records = (statics.start.next_multiple_of(word)..statics.end.min(extent.end)).step_by(word as usize);
        let mut walker = Walker { memory, extent, word, statics_end: statics.end, steps_left };
        records.into_iter().find_map(|record| walker.heap_at(record))
    }
}

struct Walker<'a> {
    memory: &'a [u8],
    /// The addresses of those bytes.
    extent: Range<u64>,
    word: u64,
    statics_end: u64,
    /// Bounds the time that false leads take, and ends a circle of segments.
    steps_left: u64,
}

impl Walker<'_> {
    #[inline]
    fn load(&self, address: u64) -> Option<u64> {
        let bytes = self.memory.get(usize::try_from(address.checked_sub(self.extent.start)?).ok()?..)?;
        match self.word {
            4 => Some(u32::from_le_bytes(*bytes.first_chunk()?).into()),
            _ => Some(u64::from_le_bytes(*bytes.first_chunk()?)),
        }
    }

    /// A segment's record holds its base, its size and the next record.
    #[inline]
    fn segment_at(&self, record: u64) -> Option<Range<u64>> {
        let base = self.load(record).filter(|&base| base >= self.statics_end)?;
        let end = base.checked_add(self.load(record + self.word)?)?;
        (base < end && end <= self.extent.end).then_some(base..end)
    }

    fn heap_at(&mut self, first_record: u64) -> Option<Heap> {
        self.segment_at(first_record)?;
        // A block is aligned to two words, or to 16 bytes as in wasi-libc.
        [2 * self.word, 16].into_iter().find_map(|alignment| self.walk_segments(first_record, alignment))
    }

    fn walk_segments(&mut self, first_record: u64, alignment: u64) -> Option<Heap> {
        let (mut heap, mut record) = (Heap::default(), first_record);
        while record != 0 {
            let segment = self.segment_at(record)?;
            let first_chunk = (segment.start + 2 * self.word).next_multiple_of(alignment) - 2 * self.word;
            self.walk_chunks(first_chunk..segment.end, first_record, &mut heap)?;
            heap.segments.push(segment);
            record = self.load(record + 2 * self.word)?;
        }
        // The record of each later segment is a block of the allocator's own.
        let records: Vec<_> = heap.segments.iter().skip(1).map(|segment| segment.end).collect();
        heap.blocks.retain(|block| !records.iter().any(|&end| self.is_last_in_segment(block, end)));
        heap.blocks.sort_unstable_by_key(|block| block.start);
        heap.segments.sort_unstable_by_key(|segment| segment.start);
        heap.segments.is_sorted_by(|a, b| a.end <= b.start).then_some(heap)
    }

    fn is_last_in_segment(&self, block: &Range<u64>, segment_end: u64) -> bool {
        block.end <= segment_end && self.load(block.end) == Some(self.fencepost())
    }

    fn fencepost(&self) -> u64 {
        self.word | IN_USE | PREVIOUS_IN_USE
    }

    /// The first segment ends with the top chunk, and any other with fenceposts.
    fn walk_chunks(&mut self, chunks: Range<u64>, state: u64, heap: &mut Heap) -> Option<()> {
        let (word, has_top) = (self.word, heap.segments.is_empty());
        let (mut chunk, mut follows_block) = (chunks.start, true);
        loop {
            self.steps_left = self.steps_left.checked_sub(1)?;
            let head = self.load(chunk + word)?;
            if head == self.fencepost() && !has_top {
                return Some(());
            }
            let (size, is_block) = (head & !FLAGS, head & IN_USE != 0);
            let next = chunk.checked_add(size).filter(|&next| next <= chunks.end.saturating_sub(2 * word))?;
            let knows_previous = (head & PREVIOUS_IN_USE != 0) == follows_block;
            if size < 2 * word || !knows_previous || !(is_block || follows_block) {
                return None;
            }
            let payload = chunk + 2 * word;
            if is_block {
                heap.blocks.push(payload..next + word);
            } else if has_top && self.load(next + word)? == chunks.end - next && self.state_holds(state, chunk) {
                heap.unused.push(payload..next);
                return self.state_holds(state, size).then_some(());
            } else {
                let links = self.links_of_free_chunk(chunk, size, state)?;
                heap.unused.push((payload + links * word).min(next)..next);
            }
            (chunk, follows_block) = (next, is_block);
        }
    }

    /// How many words hold the chunk in its bin.
    fn links_of_free_chunk(&self, chunk: u64, size: u64, state: u64) -> Option<u64> {
        let forward = self.load(chunk + 2 * self.word)?;
        let is_in_bin = forward.checked_add(3 * self.word).and_then(|back| self.load(back)) == Some(chunk);
        // The chunk that was last split is in no bin.
        let is_known = is_in_bin || self.state_holds(state, chunk);
        let links = if size < MIN_TREE_CHUNK { LIST_WORDS } else { TREE_WORDS };
        (is_known && self.load(chunk + size)? == size).then_some(links)
    }

    fn state_holds(&self, record: u64, value: u64) -> bool {
        let near = record.saturating_sub(STATE_WORDS * self.word)..record + STATE_WORDS * self.word;
        near.step_by(self.word as usize).any(|address| self.load(address) == Some(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The state is at 16. From 64 on: a block, a free chunk in the bin at 0, a block, and the top.
    const WORDS: [(usize, u32); 13] = [
        (12, 80),
        (16, 64),
        (20, 192),
        (32, 144),
        (36, 72),
        (68, 16 | 3),
        (84, 40 | 1),
        (88, 0),
        (120, 40),
        (124, 24 | 2),
        (148, 72 | 1),
        (220, 40),
        (252, 0),
    ];

    fn find(words: impl IntoIterator<Item = (usize, u32)>) -> Option<Heap> {
        let mut memory = [0; 256];
        for (address, word) in words {
            memory[address..][..4].copy_from_slice(&word.to_le_bytes());
        }
        Heap::find(&memory, 4, 0..64)
    }

    #[test]
    fn the_walk_tells_blocks_from_what_is_unused() {
        let heap = find(WORDS).unwrap();
        assert_eq!(heap.blocks, [72..84, 128..148]);
        assert_eq!(heap.unused, [96..120, 152..216]);
    }

    #[test]
    fn one_broken_invariant_leaves_no_heap() {
        for broken in [(12, 0), (32, 0), (36, 0), (68, 16 | 2), (120, 32), (124, 24 | 3), (220, 0), (24, 16)] {
            assert_eq!(find(WORDS.into_iter().chain([broken])), None, "{broken:?}");
        }
    }
}
