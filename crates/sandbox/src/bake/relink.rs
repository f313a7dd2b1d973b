//! Brings the link facts up to the moment that is baked.

use super::blocks::Blocks;
use crate::run::recording::{Event, Frame, Moment};
use crate::state::State;
use crate::state::pages::Pages;
use crate::state::provenance::Provenance;
use crate::state::tags::{Decoder, fragments, is_of_block};
use analysis::liveness::Liveness;
use ir::link::{Link, Pin, Pointer, Ranges};
use ir::*;
use std::sync::Arc;
use toolchains::cxx;

use std::ops::Range;
use toolchains::allocator::{Allocator, Heap};

const WORD: usize = 4;
/// A word up to this is a flag or a state, and no part of an address in the heap.
const LARGEST_FLAG: u32 = 15;

/// What the output's code holds of the values that start-up computed.
#[derive(Default)]
pub(crate) struct Held {
    tags: Vec<u64>,
    /// Whether there are any, since each may point into the heap or the stack.
    has_values: bool,
}

impl Held {
    /// `moments` are those up to the one that is baked.
    pub(super) fn by(moments: &[Moment]) -> Held {
        let mut held = Held::default();
        for (at, moment) in moments.iter().enumerate() {
            match &moment.event {
                Event::Cut(frames) if at + 1 == moments.len() => {
                    held.tags.extend(frames.iter().flat_map(|frame| &frame.tags));
                    held.has_values = true;
                }
                Event::Cut(_) => {}
                Event::End(results) => held.has_values |= !results.is_empty(),
                Event::Replay(..) => held.has_values = true,
            }
        }
        held
    }
}

/// Call this before the module changes. `heap` is that of `state`.
pub(crate) fn update(module: &mut Module, initial: &State, state: &State, heap: Option<&Heap>, held: Held) {
    let Some((before, after)) = initial.provenance.as_ref().zip(state.provenance.as_ref()) else {
        return pin_all_that_is_live(module);
    };
    let allocator_state = Allocator::of(module).map_or(Vec::new(), |allocator| allocator.state);
    let Some(link) = &mut module.link else { return };
    let blocks = Blocks::split(link, heap, &after.blocks);
    let change = Change {
        tags: [&before.tags, &after.tags],
        bytes: [&initial.memories[Link::MEMORY].bytes, &state.memories[Link::MEMORY].bytes],
    };
    let (decoder, changed) = (Decoder::new(link), change.ranges());
    let mut pointers: Vec<_> =
        link.pointers.iter().copied().filter(|pointer| change.spares(pointer, &changed)).collect();
    let (mut tagged, mut plain) = (Vec::new(), Vec::new());
    for range in changed.iter() {
        change.decode(&range, &decoder, &pointers, &mut tagged, &mut plain);
    }
    plain.extend(pointers.iter().map(|pointer| pointer.address));
    plain.sort_unstable();
    let written = change.written_objects(link, &changed);
    for &object in written.iter().filter(|&&object| !link.symbols[object].is_block()) {
        link.extents(object).into_iter().for_each(|extent| change.guess_heap_pointers(extent, &plain, &mut tagged));
    }
    for range in changed.iter().filter(|_| heap.is_some()) {
        blocks.find_by_value(change.bytes[1], &range, &plain, &mut tagged);
    }
    pointers.extend(tagged);
    pointers.retain(|pointer| !blocks.bookkeeping.covers(&pointer.extent()));
    // The allocator keeps no block alive, though it may still hold a value that came from one.
    let bins: Ranges = allocator_state.iter().flat_map(|&object| link.extents(object)).collect();
    for pointer in &mut pointers {
        if bins.overlaps(&pointer.extent()) && link.symbols[pointer.target].is_block() {
            pointer.target = Link::heap();
        }
    }

    pointers.sort_unstable();
    pointers.dedup();

    let holds_heap =
        held.has_values || initial.globals != state.globals || change.reaches_fixed_addresses(link, heap, &changed);
    let pinned = pinned(after, &held, &decoder, &blocks).into_iter().chain(holds_heap.then(Link::heap));
    link.pointers = pointers;
    written.into_iter().for_each(|object| link.set_read_only(object, false));
    pinned.for_each(|symbol| link.pin(symbol, Pin::StartUp));
}

/// A local of a residual may hold the number of one of libc++'s facets, which no longer shows whose it is.
pub(super) fn pin_facets_in_use(module: &mut Module, frames: &[Arc<Frame>]) {
    let Some(link) = &module.link else { return };
    if frames.iter().any(|frame| cxx::may_hold_facet_number(module, link, frame.func)) {
        for symbol in module.link.iter_mut().flat_map(|link| &mut link.symbols).filter(|it| cxx::is_facet_id(it)) {
            symbol.pin.get_or_insert(Pin::StartUp);
        }
    }
}

/// Without provenance, any address that start-up could take may be anywhere, and any such object may be written.
pub(super) fn pin_all_that_is_live(module: &mut Module) {
    let Some(liveness) = module.link.is_some().then(|| Liveness::of(module)) else { return };
    let symbols = module.link.iter_mut().flat_map(|link| link.symbols.iter_mut().enumerate());
    for (index, symbol) in symbols {
        if index == Link::heap().index() || liveness.is_live(SymbolId::new(index)) {
            symbol.pin.get_or_insert(Pin::StartUp);
        }
    }
}

/// The symbols that are held outside memory, or in disguise.
fn pinned(provenance: &Provenance, held: &Held, decoder: &Decoder, blocks: &Blocks) -> Vec<SymbolId> {
    let tags = provenance.pinned.iter().chain(&provenance.globals).chain(&held.tags);
    let mut symbols = Vec::new();
    for tag in tags.map(|tag| tag.to_le_bytes()) {
        for fragment in fragments(&tag).map(|range| &tag[range]) {
            symbols.extend(decoder.decode(fragment, None).0);
            symbols.extend((is_of_block(fragment[0]) && blocks.has_others).then(Link::heap));
        }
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
    fn ranges(&self) -> Ranges {
        let pages = [self.tags, self.bytes].into_iter().flat_map(|[before, after]| before.differences(after));
        let padded = pages.map(|page| page.start.saturating_sub(WORD) as u64..(page.end + WORD) as u64);
        padded.collect()
    }

    fn differs(&self, range: Range<u64>) -> bool {
        let differs_at =
            |at: usize| [self.tags, self.bytes].iter().any(|[before, after]| before.byte(at) != after.byte(at));
        range.map(|at| at as usize).any(differs_at)
    }

    fn spares(&self, pointer: &Pointer, changed: &Ranges) -> bool {
        changed.within(pointer.extent()).all(|part| !self.differs(part))
    }

    fn written_objects(&self, link: &Link, changed: &Ranges) -> Vec<SymbolId> {
        let written =
            link.objects().filter(|(_, object)| changed.within(object.extent.clone()).any(|part| self.differs(part)));
        written.map(|(id, _)| id).collect()
    }

    /// Whether start-up left anything at an address that neither the linker nor the allocator gave out.
    fn reaches_fixed_addresses(&self, link: &Link, heap: Option<&Heap>, changed: &Ranges) -> bool {
        let objects = link.objects().map(|(_, object)| &object.extent);
        let gaps = Ranges::from_iter(objects.chain(heap.iter().flat_map(|heap| &heap.segments)).cloned()).complement();
        gaps.iter().any(|gap| changed.within(gap).any(|part| self.differs(part)))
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
                let (mut targets, is_plain) = decoder.decode(&tags[fragment.clone()], Some(&bytes[fragment.clone()]));
                // The block may be one of those that are left in the heap.
                targets.extend((is_of_block(tags[fragment.start]) && !is_plain).then(Link::heap));
                new.extend(targets.into_iter().map(|target| Pointer { address, len, target }));
                plain.extend((is_plain && len as usize == WORD).then_some(address));
            }
        }
    }

    /// Addresses in the stack and in the rest of the heap have no tags, so whatever else start-up wrote to an object may be one.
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
