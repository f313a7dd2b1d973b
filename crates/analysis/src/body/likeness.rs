//! Finds the functions that are equal, or equal but for some of their ops.

use ir::{FuncId, Module, Op};
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};

/// The groups of two or more functions whose code is equal once `blur` has mapped each op.
pub fn alike_funcs(module: &mut Module, blur: impl Fn(Op) -> Op + Sync) -> Vec<Vec<FuncId>> {
    // Most functions differ from all others in type or length, and need no closer look.
    let outline = |func: FuncId| (module.funcs[func].ty, module.bodies[func].code.len());
    let mut is_suspect = vec![false; module.bodies.len()];
    let mut funcs: Vec<_> = module.defined_funcs().collect();
    funcs.sort_unstable_by_key(|&func| outline(func));
    let suspects = funcs.chunk_by(|&a, &b| outline(a) == outline(b)).filter(|group| group.len() > 1);
    suspects.flatten().for_each(|&func| is_suspect[func] = true);
    funcs.retain(|&func| is_suspect[func]);

    module.edit_bodies(|_, func, body| {
        is_suspect[func].then(|| body.compact());
        false
    });
    let hashes = module.map_bodies(|func, body| {
        let mut hasher = FxHasher::default();
        if is_suspect[func] {
            (module.funcs[func].ty, &body.locals, &body.jump_tables).hash(&mut hasher);
            body.code.iter().for_each(|&op| blur(op).hash(&mut hasher));
        }
        hasher.finish()
    });
    let are_alike = |&first: &FuncId, &second: &FuncId| {
        let (a, b) = (&module.bodies[first], &module.bodies[second]);
        (hashes[first], module.funcs[first].ty) == (hashes[second], module.funcs[second].ty)
            && (&a.locals, &a.scopes, &a.jump_tables, &a.handlers)
                == (&b.locals, &b.scopes, &b.jump_tables, &b.handlers)
            && a.code.iter().map(|&op| blur(op)).eq(b.code.iter().map(|&op| blur(op)))
    };
    funcs.sort_unstable_by_key(|&func| (hashes[func], func));
    let mut groups: Vec<_> = funcs.chunk_by(are_alike).filter(|group| group.len() > 1).map(<[_]>::to_vec).collect();
    // Hashes differ between machines.
    groups.sort_unstable_by_key(|group| group[0]);
    groups
}
