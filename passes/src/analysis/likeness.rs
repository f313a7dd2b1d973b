//! Finds the functions that are equal, or equal but for some of their ops.

use ir::{Body, FuncId, Module, Op};
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};

/// The groups of two or more functions whose code is equal once `blur` has mapped each op. Compacts the bodies.
pub(crate) fn alike_funcs(module: &mut Module, blur: impl Fn(Op) -> Op + Sync) -> Vec<Vec<FuncId>> {
    module.edit_bodies(|_, _, body| {
        body.compact();
        false
    });
    let hashes = module.map_bodies(|func, body| {
        let mut hasher = FxHasher::default();
        (module.funcs[func].ty, &body.locals, &body.jump_tables).hash(&mut hasher);
        body.code.iter().for_each(|&op| blur(op).hash(&mut hasher));
        hasher.finish()
    });
    let same_code = |a: &Body, b: &Body| {
        (&a.locals, &a.scopes, &a.jump_tables, &a.handlers) == (&b.locals, &b.scopes, &b.jump_tables, &b.handlers)
            && a.code.iter().map(|&op| blur(op)).eq(b.code.iter().map(|&op| blur(op)))
    };
    let are_alike = |&a: &FuncId, &b: &FuncId| {
        hashes[a] == hashes[b]
            && module.funcs[a].ty == module.funcs[b].ty
            && same_code(&module.bodies[a], &module.bodies[b])
    };
    let mut funcs: Vec<_> = module.defined_funcs().collect();
    funcs.sort_unstable_by_key(|&func| (hashes[func], func));
    let mut groups: Vec<_> = funcs.chunk_by(are_alike).filter(|group| group.len() > 1).map(<[_]>::to_vec).collect();
    // Hashes differ between machines.
    groups.sort_unstable_by_key(|group| group[0]);
    groups
}
