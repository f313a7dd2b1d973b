//! Sets of addresses.

use rangemap::RangeSet;
use std::ops::Range;

/// Ranges that touch are one, and an empty range is none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ranges(RangeSet<u64>);

impl Ranges {
    pub fn insert(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.0.insert(range);
        }
    }

    pub fn remove(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.0.remove(range);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Range<u64>> {
        self.0.iter().cloned()
    }

    /// Whether every address of `range` is in the set.
    pub fn covers(&self, range: &Range<u64>) -> bool {
        range.is_empty() || self.0.get(&range.start).is_some_and(|holder| range.end <= holder.end)
    }

    /// Whether any address of `range` is in the set.
    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        !range.is_empty() && self.0.overlaps(range)
    }

    /// The parts of `range` that are in the set, in order.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let Range { start, end } = range;
        let parts = self.0.overlapping(range).map(move |part| part.start.max(start)..part.end.min(end));
        parts.filter(|part| !part.is_empty())
    }

    pub fn complement(&self) -> Ranges {
        self.0.gaps(&(0..u64::MAX)).collect()
    }
}

impl Extend<Range<u64>> for Ranges {
    fn extend<I: IntoIterator<Item = Range<u64>>>(&mut self, ranges: I) {
        ranges.into_iter().for_each(|range| self.insert(range));
    }
}

impl FromIterator<Range<u64>> for Ranges {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(ranges: I) -> Ranges {
        // Joining neighbours in a list is far quicker than in the tree.
        let mut ranges = Vec::from_iter(ranges);
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            if touches {
                last.end = last.end.max(next.end);
            }
            touches
        });
        let mut set = Ranges::default();
        set.extend(ranges);
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_that_touch_are_one_and_empty_ones_are_none() {
        let set = Ranges::from_iter([8..12, 2..4, 6..6, 4..5]);
        assert_eq!(Vec::from_iter(set.iter()), [2..5, 8..12]);
        assert_eq!(Vec::from_iter(set.complement().iter()), [0..2, 5..8, 12..u64::MAX]);
        assert_eq!(Vec::from_iter(set.within(3..10)), [3..5, 8..10]);
        assert!(set.covers(&(3..5)) && !set.covers(&(3..9)));
        assert!(set.overlaps(&(0..3)) && !set.overlaps(&(5..8)) && !set.overlaps(&(3..3)));
    }
}
