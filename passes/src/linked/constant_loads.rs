//! Replaces a load from memory that never changes by its value.
//!
//! ```text
//! i32.const guard  i32.load8_u   =>   i32.const 1
//! ```

use crate::Settings;
use crate::linked::constants::{Constants, fixed_load};
use crate::linked::unwritten;
use ir::{Body, Module, Op, Ty};

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let Some((link, image)) = crate::linked::linked_image(module) else { return false };
    let constants = unwritten::constants(module, link, image);
    let folded = module.map_bodies(|_, body| fold(body, &constants));
    let unwritten: Vec<_> = link.objects().filter(|(_, it)| constants.holds(&it.extent)).map(|(id, _)| id).collect();
    module.link.iter_mut().for_each(|link| unwritten.iter().for_each(|&id| link.set_read_only(id, true)));
    module.edit_bodies(|_, func, body| {
        folded[func].iter().for_each(|&(at, op)| body.code[at] = op);
        if !folded[func].is_empty() {
            body.code.remove_nops();
        }
        !folded[func].is_empty()
    })
}

/// The replacements, in order. A pointer that one load gives may be the address of the next.
fn fold(body: &Body, constants: &Constants) -> Vec<(usize, Op)> {
    let mut replacements = Vec::new();
    for (at, &[before, op]) in body.code.array_windows().enumerate() {
        let before = replacements.last().filter(|&&(last, _)| last == at).map_or(before, |&(_, new)| new);
        let value = fixed_load(&[before, op]).and_then(|(base, access, at)| constants.load(base, access, at));
        if let Some(value) = value.filter(|&value| is_short(value)) {
            replacements.extend([(at, Op::Nop), (at + 1, value)]);
        }
    }
    replacements
}

/// Whether the constant takes no more room than a load.
fn is_short(constant: Op) -> bool {
    match constant {
        Op::Const(Ty::I64, bits) => bits.unsigned_abs() < 1 << 41,
        _ => true,
    }
}
