//! The bytes of a memory at one moment.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub(crate) const PAGE: usize = 1024;
static BLANK: [u8; PAGE] = [0; PAGE];

/// A sparse byte array that shares unchanged pages with its clones, so that a run can keep many moments.
#[derive(Clone, Default)]
pub(crate) struct Pages(Arc<Vec<Option<Arc<Page>>>>);

struct Page {
    bytes: [u8; PAGE],
    price: OnceLock<usize>,
}

impl Pages {
    fn page(&self, index: usize) -> &[u8; PAGE] {
        self.0.get(index).and_then(Option::as_ref).map_or(&BLANK, |page| &page.bytes)
    }

    /// The pages that may hold a nonzero byte, with their addresses.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &[u8; PAGE])> {
        self.0.iter().enumerate().filter_map(|(index, page)| Some((index * PAGE, &page.as_ref()?.bytes)))
    }

    /// Makes the bytes from `address` on equal to `bytes`, and returns how many pages that changed.
    pub fn write(&mut self, mut address: usize, mut bytes: &[u8]) -> usize {
        let mut changed = 0;
        while !bytes.is_empty() {
            let (index, offset) = (address / PAGE, address % PAGE);
            let (part, rest) = bytes.split_at(bytes.len().min(PAGE - offset));
            if self.page(index)[offset..][..part.len()] != *part {
                let mut bytes = *self.page(index);
                bytes[offset..][..part.len()].copy_from_slice(part);
                let pages = Arc::make_mut(&mut self.0);
                pages.resize(pages.len().max(index + 1), None);
                pages[index] = Some(Arc::new(Page { bytes, price: OnceLock::new() }));
                changed += 1;
            }
            (address, bytes) = (address + part.len(), rest);
        }
        changed
    }

    /// Copies as much as fits.
    pub fn copy_to_blank(&self, memory: &mut [u8]) {
        for (address, page) in self.iter() {
            let target = memory.get_mut(address..).unwrap_or_default();
            let length = target.len().min(PAGE);
            target[..length].copy_from_slice(&page[..length]);
        }
    }

    pub fn copy_to(&self, memory: &mut [u8]) {
        memory.fill(0);
        self.copy_to_blank(memory);
    }

    pub fn clear(&mut self, range: Range<u64>) {
        let (mut at, end) = (range.start as usize, self.end().min(range.end as usize));
        while at < end {
            let length = (PAGE - at % PAGE).min(end - at);
            self.write(at, &BLANK[..length]);
            at += length;
        }
    }

    /// Every byte from here on is zero.
    pub fn end(&self) -> usize {
        self.0.len() * PAGE
    }

    pub fn byte(&self, address: usize) -> u8 {
        self.page(address / PAGE)[address % PAGE]
    }

    pub fn read(&self, range: Range<usize>) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(range.len());
        while bytes.len() < range.len() {
            let at = range.start + bytes.len();
            let rest = &self.page(at / PAGE)[at % PAGE..];
            bytes.extend_from_slice(&rest[..rest.len().min(range.end - at)]);
        }
        bytes
    }

    pub fn nonzero_runs(&self, max_gap: usize) -> Vec<Range<usize>> {
        let runs_in = |(base, page)| ir::nonzero_runs(page, max_gap).map(move |run| base + run.start..base + run.end);
        let mut runs: Vec<_> = self.iter().map(|(base, page)| (base, &page[..])).flat_map(runs_in).collect();
        runs.dedup_by(|next, run| {
            let joins = next.start - run.end <= max_gap;
            if joins {
                run.end = next.end;
            }
            joins
        });
        runs
    }

    /// The length of `nonzero_runs(0)`, found quickly.
    pub fn count_runs(&self) -> usize {
        let starts_in = |(base, page): (usize, &[u8; PAGE])| {
            let is_start = |before: u8, byte: u8| u16::from((before == 0) & (byte != 0));
            let inner: u16 = page.iter().zip(&page[1..]).map(|(&before, &byte)| is_start(before, byte)).sum();
            usize::from(inner + is_start(base.checked_sub(1).map_or(0, |last| self.byte(last)), page[0]))
        };
        self.iter().map(starts_in).sum()
    }

    /// What the pages that differ cost more than `old`'s. `price` must be the same for all that share pages.
    pub fn growth_over(&self, old: &Pages, price: impl Fn(&[u8]) -> usize) -> i64 {
        let price_in = |pages: &Pages, range: &Range<usize>| {
            let page = pages.0.get(range.start / PAGE).and_then(Option::as_ref);
            page.map_or(0, |page| *page.price.get_or_init(|| price(&page.bytes))) as i64
        };
        self.differences(old).map(|range| price_in(self, &range) - price_in(old, &range)).sum()
    }

    /// The address ranges of the pages in which the two differ.
    pub fn differences(&self, other: &Pages) -> impl Iterator<Item = Range<usize>> {
        let differs = |&index: &usize| {
            let (mine, theirs) = (self.page(index), other.page(index));
            !std::ptr::eq(mine, theirs) && mine != theirs
        };
        (0..self.0.len().max(other.0.len())).filter(differs).map(|index| index * PAGE..(index + 1) * PAGE)
    }
}

impl PartialEq for Pages {
    fn eq(&self, other: &Pages) -> bool {
        self.differences(other).next().is_none()
    }
}
