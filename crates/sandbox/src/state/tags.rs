//! The tags that say which symbol a byte derives from.
//!
//! A symbol's tag is four bytes, which travel beside the four bytes of its address. Each holds its place in the word
//! and five bits of a hash, so a part of a pointer still narrows down whose it is.

use ir::link::{Link, SymbolKind};
use ir::{Id, SymbolId};
use std::ops::{Range, RangeInclusive};

/// Every byte of a tag has this bit, so two values have tags in the same byte if their `and` is not zero.
const MARK: u8 = 0x80;

/// The first byte of a table slot's tag has this bit, and that of an address does not.
pub(crate) const SLOT: u32 = 1;

/// The heap has none: start-up computes with its addresses far too often.
pub(crate) fn tag_of(link: &Link, symbol: SymbolId) -> u32 {
    let kind = match link.symbols[symbol].kind {
        SymbolKind::Heap => return 0,
        SymbolKind::Slot(_) => SLOT,
        _ => 0,
    };
    let hash = (symbol.index() as u32).wrapping_mul(0x9E37_79B1) >> 13 << 1 | kind;
    u32::from_le_bytes([0, 1, 2, 3].map(|place: u32| MARK | (place << 5 | hash >> (5 * place) & 31) as u8))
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
