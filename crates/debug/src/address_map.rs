//! Where the input's code went.

use crate::binary::{Address, Rewritten};
use std::ops::Range;

/// Bytes of the output that stand for one instruction of the input. Several may stand for the same.
#[derive(Clone)]
pub(crate) struct Span {
    pub origin: Address,
    pub range: Range<Address>,
}

pub(crate) struct AddressMap {
    /// By origin.
    spans: Vec<Span>,
}

impl AddressMap {
    /// An instruction that a pass made goes with the one before it. A function's first and last bytes go with those
    /// that it had in the input.
    pub fn new(rewritten: &Rewritten) -> AddressMap {
        let mut spans = Vec::new();
        for function in rewritten.functions() {
            let (body, old) = (&function.body, function.old_body.as_ref());
            let head = old.map(|old| old.start).or(function.origins().next().map(|(_, origin)| origin));
            let starts = head.map(|origin| (body.start, origin)).into_iter().chain(function.origins());
            let mut starts = starts.chain(old.map(|old| (body.end - 1, old.end - 1))).peekable();
            while let Some((start, origin)) = starts.next() {
                spans.push(Span { origin, range: start..starts.peek().map_or(body.end, |&(next, _)| next) });
            }
        }
        spans.sort_unstable_by_key(|span| (span.origin, span.range.start));
        AddressMap { spans }
    }

    /// What became of the instructions in `old`, by origin.
    pub fn spans(&self, old: Range<u64>) -> &[Span] {
        let first_from = |address| self.spans.partition_point(|span| u64::from(span.origin) < address);
        self.spans.get(first_from(old.start)..first_from(old.end)).unwrap_or_default()
    }

    /// The output's ranges for the instructions in these of the input: ordered, and as few as can be.
    pub fn ranges(&self, old: impl IntoIterator<Item = Range<u64>>) -> Vec<Range<Address>> {
        let mut ranges: Vec<_> =
            old.into_iter().flat_map(|old| self.spans(old)).map(|span| span.range.clone()).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = next.end;
            }
            joins
        });
        ranges
    }
}
