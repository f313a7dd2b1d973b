//! The tags that say which symbol or heap block a byte derives from.
//!
//! A tag is four bytes, which travel beside the four bytes of an address. Each holds its place in the word and a part
//! of a number, so a part of a pointer still narrows down whose it is.
//!
//! ```text
//! 1ppnnnnn   an object or a table slot: the number is a hash of its symbol
//! 01ppnnnn   a heap block: the number is a part of its address
//! ```

use ir::link::{Link, SymbolKind};
use ir::{Id, SymbolId};
use std::ops::{Range, RangeInclusive};

const SYMBOL_MARK: u8 = 0x80;
const BLOCK_MARK: u8 = 0x40;
/// Of all tags, only that of a table slot has both of these bits.
pub(crate) const SLOT_BITS: u32 = SYMBOL_MARK as u32 | 1;
/// All of these are set in the whole tag of an object or a slot.
pub(crate) const SYMBOL_BITS: u32 = u32::from_le_bytes([SYMBOL_MARK; 4]);
/// The bits that tell a whole tag of a block from any other, and their value.
pub(crate) const BLOCK_BITS: (u32, u32) = (0xC0C0_C0C0, 0x4040_4040);
/// The tag of a block at address 0. Byte `n` also holds four bits of the address, from bit `4 * n + BLOCK_SHIFT` on.
pub(crate) const BLOCK_BASE: u32 = 0x7060_5040;
pub(crate) const BLOCK_SHIFT: u32 = 3;

/// The rest of the heap, and the stack, have none: start-up computes with those addresses far too often.
pub(crate) fn tag_of(link: &Link, symbol: SymbolId) -> u32 {
    let is_slot = match &link.symbols[symbol].kind {
        SymbolKind::Heap => return 0,
        SymbolKind::Object(block) if link.symbols[symbol].is_block() => return tag_of_block(block.extent.start),
        kind => matches!(kind, SymbolKind::Slot(_)),
    };
    let hash = (symbol.index() as u32).wrapping_mul(0x9E37_79B1) >> 13 << 1 | u32::from(is_slot);
    u32::from_le_bytes([0, 1, 2, 3].map(|place: u32| SYMBOL_MARK | (place << 5 | hash >> (5 * place) & 31) as u8))
}

fn tag_of_block(address: u64) -> u32 {
    BLOCK_BASE | u32::from_le_bytes([0, 1, 2, 3].map(|place| (address >> (4 * place + BLOCK_SHIFT)) as u8 & 15))
}

pub(crate) fn is_of_block(byte: u8) -> bool {
    byte & (SYMBOL_MARK | BLOCK_MARK) == BLOCK_MARK
}

fn place(byte: u8) -> usize {
    usize::from(byte >> if is_of_block(byte) { 4 } else { 5 } & 3)
}

/// The ranges of `tags` that may each come from one word.
pub(crate) fn fragments(tags: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let continues = |&a: &u8, &b: &u8| match (a, b) {
        (0, _) | (_, 0) => a == b,
        _ => is_of_block(a) == is_of_block(b) && place(a) + 1 == place(b),
    };
    let ranges = tags.chunk_by(continues).scan(0, |end, chunk| Some(std::mem::replace(end, *end + chunk.len())..*end));
    ranges.filter(|range| tags[range.start] != 0)
}

pub(crate) struct Decoder<'a> {
    link: &'a Link,
    /// Each symbol with its tag from each byte on, sorted.
    by_tag: Vec<([u8; 4], SymbolId)>,
}

impl<'a> Decoder<'a> {
    pub fn new(link: &'a Link) -> Self {
        let mut by_tag = Vec::new();
        for (symbol, _) in link.iter() {
            // The upper bytes of a small address are zeros, which tell nothing of it.
            let highest = values_of(link, symbol).map_or(u64::MAX, |values| *values.end());
            let shifts = [0, 8, 16, 24].into_iter().filter(|&shift| shift < 16 || highest >> shift != 0);
            by_tag.extend(shifts.map(|shift| ((tag_of(link, symbol) >> shift).to_le_bytes(), symbol)));
        }
        by_tag.sort_unstable();
        Decoder { link, by_tag }
    }

    fn matches(&self, fragment: &[u8]) -> impl Iterator<Item = SymbolId> {
        let first = self.by_tag.partition_point(|(tag, _)| tag[..] < *fragment);
        self.by_tag[first..].iter().take_while(|(tag, _)| tag.starts_with(fragment)).map(|&(_, symbol)| symbol)
    }

    /// The symbols that a fragment may derive from, and whether `value`, the bytes that it tags, plainly point at one.
    pub fn decode(&self, fragment: &[u8], value: Option<&[u8]>) -> (Vec<SymbolId>, bool) {
        let mut symbols: Vec<_> = self.matches(fragment).collect();
        let points_at =
            |&symbol: &SymbolId| value.is_some_and(|value| self.points_at(symbol, place(fragment[0]), value));
        let is_plain = symbols.iter().any(points_at);
        let is_whole_block = is_of_block(fragment[0]) && fragment.len() == 4;
        if is_plain && fragment.len() == 4 {
            // Blocks that lie far apart may share a tag.
            symbols.retain(points_at);
        } else if !(is_plain || is_whole_block) && (value.is_some() || symbols.is_empty()) {
            // A narrow store may have joined the parts of two words.
            for (low, high) in (1..fragment.len()).map(|middle| fragment.split_at(middle)) {
                symbols.extend(self.matches(low).chain(self.matches(high)));
            }
        }
        (symbols, is_plain)
    }

    /// Whether these bytes, from the `first` of a word on, fit the symbol's slot or an address up to its very end.
    fn points_at(&self, symbol: SymbolId, first: usize, bytes: &[u8]) -> bool {
        let Some((low, high)) = values_of(self.link, symbol).map(RangeInclusive::into_inner) else { return false };
        let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        let (low, high) = (low >> (8 * first), high >> (8 * first));
        value.wrapping_sub(low) & ((1 << (8 * bytes.len())) - 1) <= high - low
    }
}

/// The plain values of a pointer to the symbol, if they are known.
fn values_of(link: &Link, symbol: SymbolId) -> Option<RangeInclusive<u64>> {
    match &link.symbols[symbol].kind {
        SymbolKind::Object(object) => Some(object.extent.start..=object.extent.end),
        SymbolKind::Slot(slot) => Some(*slot..=*slot),
        _ => None,
    }
}
