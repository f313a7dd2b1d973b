//! Takes the dead objects out of the initial memory, and nulls the unused pointers in live ones. Nothing moves.

use crate::settings::Settings;
use analysis::cost;
use analysis::liveness::Liveness;
use ir::link::{Link, Ranges, copied_segments};
use ir::{Image, Module, Run};

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let Some(link) = module.link.as_ref().filter(|_| module.memories.get(Link::MEMORY).is_some()) else { return false };
    let liveness = Liveness::of(module);
    let mut dead = Ranges::from_iter(liveness.extents(link)).complement();
    let unused = link.pointers.iter().filter(|pointer| liveness.unused_pointers().contains(&pointer.address));
    dead.extend(unused.map(|pointer| pointer.extent()));
    remove(module, &dead)
}

/// Takes these bytes out of the memory, and the pointers in them out of the link facts. Returns whether any was there.
pub(super) fn remove(module: &mut Module, dead: &Ranges) -> bool {
    let Some(old) = Image::of(module, Link::MEMORY) else { return false };
    if let Some(link) = &mut module.link {
        link.pointers.retain(|pointer| !dead.covers(&pointer.extent()));
    }
    let new = Image { runs: within(&old, &dead.complement()), ..old };
    let changed = new != old;
    if changed {
        new.install(module, Link::MEMORY);
    }
    clear_copied(module, dead) || changed
}

fn clear_copied(module: &mut Module, dead: &Ranges) -> bool {
    let mut changed = false;
    for (data, address) in copied_segments(module) {
        let bytes = &mut module.datas[data].bytes;
        for part in dead.within(address..address + bytes.len() as u64) {
            let part = &mut bytes[(part.start - address) as usize..(part.end - address) as usize];
            changed |= part.iter().any(|&byte| byte != 0);
            part.fill(0);
        }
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
