//! The tags that say which symbol a byte derives from.
//!
//! A symbol's tag is four bytes, which travel beside the four bytes of its address. Each holds its place in the word
//! and five bits of a hash, so a part of a pointer still narrows down whose it is.

use ir::link::{Link, SymbolKind};
use ir::{Id, SymbolId};
use std::ops::Range;

/// Every byte of a tag has this bit, so two values have tags in the same byte if their `and` is not zero.
const MARK: u8 = 0x80;

/// The heap has none: start-up computes with its addresses far too often.
pub(crate) fn tag_of(symbol: SymbolId) -> u32 {
    let hash = (symbol.index() as u32).wrapping_mul(0x9E37_79B1) >> 12;
    let byte = |place: u32| MARK | (place << 5 | hash >> (5 * place) & 31) as u8;
    if symbol == Link::heap() { 0 } else { u32::from_le_bytes([0, 1, 2, 3].map(byte)) }
}

fn place(byte: u8) -> usize {
    usize::from(byte >> 5 & 3)
}

/// The ranges of `tags` that may each come from one word.
pub(crate) fn fragments(tags: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let chunks = tags.chunk_by(|&a, &b| (a | b == 0) || (a & b & MARK != 0 && place(a) + 1 == place(b)));
    let ranges = chunks.scan(0, |end, chunk| Some(std::mem::replace(end, *end + chunk.len())..*end));
    ranges.filter(|range| tags[range.start] != 0)
}

pub(crate) struct Decoder<'a> {
    link: &'a Link,
    /// Each symbol twice, with its tag from the first byte on and from the second, sorted.
    by_tag: Vec<([u8; 4], SymbolId)>,
}

impl<'a> Decoder<'a> {
    pub fn new(link: &'a Link) -> Self {
        let keys = |(symbol, _)| [0, 8].map(|shift| ((tag_of(symbol) >> shift).to_le_bytes(), symbol));
        let mut by_tag: Vec<_> = link.iter().flat_map(keys).collect();
        by_tag.sort_unstable();
        Decoder { link, by_tag }
    }

    /// The upper half of an address alone is what is left of an overwritten one, and matches nothing.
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
        if !is_plain && (value.is_some() || symbols.is_empty()) {
            // A narrow store may have joined the parts of two words.
            for (low, high) in (1..fragment.len()).map(|middle| fragment.split_at(middle)) {
                symbols.extend(self.matches(low).chain(self.matches(high)));
            }
        }
        (symbols, is_plain)
    }

    /// Whether these bytes, from the `first` of a word on, fit the symbol's slot or an address up to its very end.
    fn points_at(&self, symbol: SymbolId, first: usize, bytes: &[u8]) -> bool {
        let (low, high) = match &self.link.symbols[symbol].kind {
            SymbolKind::Object(object) => (object.extent.start, object.extent.end),
            SymbolKind::Slot(slot) => (*slot, *slot),
            SymbolKind::Heap => return false,
        };
        let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        let (low, high) = (low >> (8 * first), high >> (8 * first));
        value.wrapping_sub(low) & ((1 << (8 * bytes.len())) - 1) <= high - low
    }
}
