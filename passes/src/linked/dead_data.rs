//! Takes the dead objects out of the initial memory, and nulls the dead slots of live vtables. Nothing moves.

use crate::Settings;
use analysis::liveness::Liveness;
use ir::link::{Link, complement};
use ir::{Image, Module, Run};
use std::ops::Range;

/// A shorter gap is cheaper to fill with zeros than to begin a new segment after.
const SHORTEST_GAP: u64 = 8;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let Some((link, old)) = crate::linked::linked_image(module) else { return false };
    let liveness = Liveness::of(module);
    let dead = dead_ranges(link, &liveness);
    let new = Image { runs: without(&old, complement(dead)), ..old };
    let changed = new != old;
    if changed {
        new.install(module, Link::MEMORY);
    }
    changed
}

fn dead_ranges(link: &Link, liveness: &Liveness) -> Vec<Range<u64>> {
    let mut dead = complement(liveness.extents(link));
    let dead_slots = link.pointers.iter().filter(|slot| liveness.dead_virtual_slots().contains(&slot.address));
    dead.extend(dead_slots.map(|slot| slot.extent()));
    dead
}

/// The parts of `image` that are in the sorted ranges `kept`.
fn without(image: &Image, kept: Vec<Range<u64>>) -> Vec<Run> {
    let mut runs = Vec::<Run>::new();
    for range in kept {
        for old in image.runs_in(&range) {
            let part = range.start.max(old.address)..range.end.min(old.extent().end);
            match runs.last_mut() {
                Some(last) if last.extent().end > old.address && part.start - last.extent().end < SHORTEST_GAP => {
                    last.bytes.resize((part.start - last.address) as usize, 0);
                    last.bytes.extend(old.slice(part));
                }
                _ => runs.push(Run { address: part.start, bytes: old.slice(part).to_vec() }),
            }
        }
    }
    runs
}
