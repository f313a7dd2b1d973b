//! Damages a real module. The optimizer may accept or refuse the result, but it may not fail.

use crate::chance::Chance;
use fastrand::Rng;
use wasm_encoder::{CustomSection, RawSection, Section};
use wasm_preexec::{Error, Options};

/// Mostly changes a custom section, which no validator protects. The sections keep their framing.
pub fn mutate(module: &[u8], seed: u64) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let sections: Vec<_> = size::sections(module).collect();
    let customs: Vec<_> = (0..sections.len()).filter(|&index| sections[index].is_custom()).collect();
    let victim = rng.choice(customs).filter(|_| !rng.one_in(4)).or_else(|| rng.choice(0..sections.len()));

    let mut mutant = module[..module.len().min(wasm_encoder::Module::HEADER.len())].to_vec();
    for (index, section) in sections.iter().enumerate() {
        let mut data = section.contents.to_vec();
        if Some(index) == victim {
            (0..rng.pick(&[1, 1, 2, 8])).for_each(|_| damage(&mut data, &mut rng));
        }
        match section.is_custom() {
            true => CustomSection { name: section.name.into(), data: data.into() }.append_to(&mut mutant),
            false => RawSection { id: section.id, data: &data }.append_to(&mut mutant),
        }
    }
    mutant
}

fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    // Headers and counts come first.
    let reach = if rng.one_in(4) { bytes.len().min(32) } else { bytes.len() };
    let Some(at) = rng.choice(0..reach) else { return };
    let run = at..bytes.len().min(at + rng.usize(1..12));
    match rng.u8(..10) {
        0 => bytes.truncate(at),
        1 => _ = bytes.drain(run),
        2 => _ = bytes.splice(at..at, bytes[run].to_vec()),
        3 => _ = bytes.splice(run, [0xff, 0xff, 0xff, 0xff, 0x0f]),
        4 | 5 => bytes[at] = bytes[at].wrapping_add_signed(rng.pick(&[-1, 1])),
        6 | 7 => bytes[at] ^= 1 << rng.u8(..8),
        _ => bytes[at] = rng.pick(&[0, 1, 0x40, 0x7f, 0x80, 0xff]),
    }
}

/// Optimizes a mutant. Returns whether it was accepted, or else the optimizer's own failure.
pub fn survives(mutant: &[u8], seed: u64) -> Result<bool, Error> {
    let options = Options { debug_info: seed % 2 == 1, symbol_map: seed % 4 > 1, ..Options::default() };
    match wasm_preexec::optimize(mutant, &options) {
        Err(error @ Error::Internal { .. }) => Err(error),
        outcome => Ok(outcome.is_ok()),
    }
}
