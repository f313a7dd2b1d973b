//! Replaces a load from a fixed address in read-only memory by its value.
//!
//! ```text
//! i32.const table  i32.load8_u offset=2   =>   i32.const 7
//! ```

use crate::settings::Settings;
use analysis::read_only::{ReadOnly, is_short};
use ir::{Body, Module, Op};

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let Some(read_only) = ReadOnly::of(module) else { return false };
    let folded = module.map_bodies(|_, body| fold(body, &read_only));
    module.edit_bodies(|_, func, body| {
        if folded[func].is_empty() {
            return false;
        }
        folded[func].iter().for_each(|&(at, op)| body.code[at] = op);
        body.code.remove_nops();
        true
    })
}

/// The replacements, in order. A pointer that one load gives may be the address of the next.
fn fold(body: &Body, read_only: &ReadOnly) -> Vec<(usize, Op)> {
    let mut replacements = Vec::new();
    for (at, &[before, op]) in body.code.array_windows().enumerate() {
        let before = replacements.last().filter(|&&(last, _)| last == at).map_or(before, |&(_, new)| new);
        if let (Op::Const(_, base) | Op::Address(_, base, _), Op::Load(access, from)) = (before, op)
            && let Some(value) = read_only.load(base, access, from).filter(|&value| is_short(value))
        {
            replacements.extend([(at, Op::Nop), (at + 1, value)]);
        }
    }
    replacements
}
