//! Takes the dead objects out of the initial memory, and nulls the dead slots of live vtables. Nothing moves.

use crate::settings::Settings;
use analysis::cost;
use analysis::liveness::Liveness;
use analysis::read_only::linked_image;
use ir::link::{Link, Ranges};
use ir::{Image, Module, Run};

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let Some((link, image)) = linked_image(module) else { return false };
    let liveness = Liveness::of(module);
    let mut dead = Ranges::from_iter(liveness.extents(link)).complement();
    let dead_slots = link.pointers.iter().filter(|slot| liveness.dead_virtual_slots().contains(&slot.address));
    dead.extend(dead_slots.map(|slot| slot.extent()));
    remove(module, image, &dead)
}

/// Takes these bytes out of the memory, and the pointers in them out of the link facts. Returns whether any was there.
pub(super) fn remove(module: &mut Module, old: Image, dead: &Ranges) -> bool {
    if let Some(link) = &mut module.link {
        link.pointers.retain(|pointer| !dead.covers(&pointer.extent()));
    }
    let new = Image { runs: within(&old, &dead.complement()), ..old };
    let changed = new != old;
    if changed {
        new.install(module, Link::MEMORY);
    }
    changed
}

/// A gap that is shorter than the header of a segment is filled with zeros.
fn within(image: &Image, kept: &Ranges) -> Vec<Run> {
    let mut runs = Vec::<Run>::new();
    for old in &image.runs {
        for part in kept.within(old.extent()) {
            match runs.last_mut() {
                Some(last)
                    if last.extent().end > old.address && part.start - last.extent().end <= cost::SEGMENT as u64 =>
                {
                    last.bytes.resize((part.start - last.address) as usize, 0);
                    last.bytes.extend(old.slice(part));
                }
                _ => runs.push(Run { address: part.start, bytes: old.slice(part).to_vec() }),
            }
        }
    }
    runs
}
