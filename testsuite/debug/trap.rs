//! `run(n)` traps in, or in a call from, the line that is marked `trap n`.

use std::collections::BTreeMap;

#[inline(never)]
fn tally(n: u32) -> BTreeMap<u32, String> {
    (0..n).map(|key| (key, format!("{key:x}"))).collect()
}

#[inline(never)]
fn peek(address: u32) -> u32 {
    unsafe { (address as *const u32).read_volatile() } // trap 1
}

#[unsafe(no_mangle)]
pub extern "C" fn run(n: u32) -> u32 {
    let names = tally(n);
    let mean = 100 / names.len() as u32; // trap 0
    match n {
        1 => mean + peek(0x7fff_fff0 * n),
        2 => names[&(n + 1)].len() as u32, // trap 2
        _ => mean,
    }
}
