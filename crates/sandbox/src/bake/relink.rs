//! Brings the link facts up to the moment that is baked.

use crate::lower::dead_bytes;
use crate::run::recording::{Event, Moment};
use crate::state::State;
use crate::state::pages::Pages;
use crate::state::provenance::Provenance;
use crate::state::tags::{Decoder, fragments};
use analysis::liveness::Liveness;
use ir::link::{Link, Pin, Pointer};
use ir::*;
use std::ops::Range;

const WORD: usize = 4;
/// A word up to this is a flag or a state, and no part of an address in the heap.
const LARGEST_FLAG: u32 = 15;

/// `moments` are those up to the one that is baked. Call this before the module changes.
pub(crate) fn update(module: &mut Module, initial: &State, moments: &[Moment], is_written_by_code: bool) {
    let last = moments.last().expect("a moment is baked");
    let Some((before, after)) =
        initial.provenance.as_ref().zip(last.state.provenance.as_ref()).filter(|_| !is_written_by_code)
    else {
        return pin_all_that_is_live(module);
    };
    let has_allocator = !dead_bytes::releases(module).is_empty();
    let Some(link) = &mut module.link else { return };
    let change = Change {
        tags: [&before.tags, &after.tags],
        bytes: [&initial.memories[Link::MEMORY].bytes, &last.state.memories[Link::MEMORY].bytes],
    };
    let (decoder, changed) = (Decoder::new(link), change.ranges());
    let mut pointers: Vec<_> =
        link.pointers.iter().copied().filter(|pointer| change.spares(pointer, &changed)).collect();
    let (mut tagged, mut plain) = (Vec::new(), Vec::new());
    for range in &changed {
        change.decode(range, &decoder, &pointers, &mut tagged, &mut plain);
    }
    plain.extend(pointers.iter().map(|pointer| pointer.address));
    plain.sort_unstable();
    let written = change.written_objects(link, &changed);
    for extent in written.iter().flat_map(|&object| link.extents(object)) {
        change.guess_heap_pointers(extent, &plain, &mut tagged);
    }
    pointers.extend(tagged);
    pointers.sort_unstable();
    pointers.dedup();

    let stack_top = link.stack_pointer.map_or(0, |global| initial.globals[global].u64());
    let has_fixed_addresses = !has_allocator || change.reaches_below_heap(link, stack_top, &changed);
    let holds_heap = has_fixed_addresses || initial.globals != last.state.globals || leaves_values(moments);
    let pinned = pinned(after, last, &decoder, holds_heap);
    link.pointers = pointers;
    written.into_iter().for_each(|object| link.set_read_only(object, false));
    pinned.into_iter().for_each(|symbol| link.pin(symbol, Pin::StartUp));
}

/// Without provenance, any address that start-up could take may be anywhere, and any such object may be written.
fn pin_all_that_is_live(module: &mut Module) {
    let Some(liveness) = module.link.is_some().then(|| Liveness::of(module)) else { return };
    let symbols = module.link.iter_mut().flat_map(|link| link.symbols.iter_mut().enumerate());
    for (index, symbol) in symbols {
        if index == Link::heap().index() || liveness.is_live(SymbolId::new(index)) {
            symbol.pin.get_or_insert(Pin::StartUp);
        }
    }
}

/// Whether the output's code holds numbers that start-up computed, which may point into the heap or the stack.
fn leaves_values(moments: &[Moment]) -> bool {
    moments.iter().enumerate().any(|(at, moment)| match &moment.event {
        Event::Cut(_) => at + 1 == moments.len(),
        Event::End(results) => !results.is_empty(),
        Event::Replay(..) => true,
    })
}

/// The symbols that are held outside memory, or in disguise.
fn pinned(provenance: &Provenance, moment: &Moment, decoder: &Decoder, holds_heap: bool) -> Vec<SymbolId> {
    let frames = if let Event::Cut(frames) = &moment.event { &frames[..] } else { &[] };
    let tags = provenance.pinned.iter().chain(&provenance.globals).chain(frames.iter().flat_map(|frame| &frame.tags));
    let mut symbols = Vec::from_iter(holds_heap.then(Link::heap));
    for tag in tags.map(|tag| tag.to_le_bytes()) {
        symbols.extend(fragments(&tag).flat_map(|range| decoder.decode(&tag[range], None).0));
    }
    symbols
}

/// The memory before and after start-up.
struct Change<'a> {
    tags: [&'a Pages; 2],
    bytes: [&'a Pages; 2],
}

impl Change<'_> {
    /// Ranges that hold every change with a word to spare, in order.
    fn ranges(&self) -> Vec<Range<u64>> {
        let pages = [self.tags, self.bytes].into_iter().flat_map(|[before, after]| before.differences(after));
        let padded = pages.map(|page| page.start.saturating_sub(WORD) as u64..(page.end + WORD) as u64);
        link::complement(link::complement(padded.collect()))
    }

    fn differs(&self, range: Range<u64>) -> bool {
        let differs_at =
            |at: usize| [self.tags, self.bytes].iter().any(|[before, after]| before.byte(at) != after.byte(at));
        range.map(|at| at as usize).any(differs_at)
    }

    fn spares(&self, pointer: &Pointer, changed: &[Range<u64>]) -> bool {
        overlapping(changed, &pointer.extent()).all(|part| !self.differs(part))
    }

    fn written_objects(&self, link: &Link, changed: &[Range<u64>]) -> Vec<SymbolId> {
        let written =
            link.objects().filter(|(_, object)| overlapping(changed, &object.extent).any(|part| self.differs(part)));
        written.map(|(id, _)| id).collect()
    }

    /// Whether start-up left anything at an address that neither the linker nor the allocator gave out.
    fn reaches_below_heap(&self, link: &Link, stack_top: u64, changed: &[Range<u64>]) -> bool {
        let mut gaps = link.gaps();
        gaps.last_mut().into_iter().for_each(|heap| heap.end = heap.start.max(stack_top));
        gaps.iter().any(|gap| overlapping(changed, gap).any(|part| self.differs(part)))
    }

    /// Adds the pointers in `range` that are not `kept`, and the addresses of those that are plainly no more than that.
    fn decode(
        &self,
        range: &Range<u64>,
        decoder: &Decoder,
        kept: &[Pointer],
        new: &mut Vec<Pointer>,
        plain: &mut Vec<u64>,
    ) {
        let [tags, bytes] =
            [self.tags[1], self.bytes[1]].map(|pages| pages.read(range.start as usize..range.end as usize));
        for fragment in fragments(&tags) {
            let (address, len) = (range.start + fragment.start as u64, fragment.len() as u32);
            if kept.binary_search_by_key(&address, |pointer| pointer.address).is_err() {
                let (targets, is_plain) = decoder.decode(&tags[fragment.clone()], Some(&bytes[fragment]));
                new.extend(targets.into_iter().map(|target| Pointer { address, len, target }));
                plain.extend((is_plain && len as usize == WORD).then_some(address));
            }
        }
    }

    /// Addresses in the heap have no tags, so whatever else start-up wrote to an object may be one.
    fn guess_heap_pointers(&self, object: Range<u64>, plain: &[u64], pointers: &mut Vec<Pointer>) {
        let [before, after] = self.bytes.map(|pages| pages.read(object.start as usize..object.end as usize));
        let first = pointers.len();
        for ((old, new), address) in before.chunks(WORD).zip(after.chunks(WORD)).zip(object.step_by(WORD)) {
            let value = new.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
            if old == new || value <= LARGEST_FLAG || plain.binary_search(&address).is_ok() {
                continue;
            }
            match pointers[first..].last_mut() {
                Some(run) if run.extent().end == address && run.len < Pointer::MAX_LEN => run.len += new.len() as u32,
                _ => pointers.push(Pointer { address, len: new.len() as u32, target: Link::heap() }),
            }
        }
    }
}

/// The parts of `range` that are in the sorted `ranges`.
fn overlapping(ranges: &[Range<u64>], range: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let (first, Range { start, end }) = (ranges.partition_point(|other| other.end <= range.start), range.clone());
    ranges[first..]
        .iter()
        .take_while(move |other| other.start < end)
        .map(move |other| other.start.max(start)..other.end.min(end))
}
