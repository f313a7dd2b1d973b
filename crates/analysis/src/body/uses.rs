//! How often a module names each of its items, and a body each of its locals.

use ir::{Body, Item, ItemMap, Kinds, Module};
use rayon::prelude::*;

/// For each local, how many ops of these kinds name it.
pub fn count_locals(body: &Body, kinds: Kinds) -> Vec<u32> {
    let mut counts = vec![0; body.locals.len()];
    kinds.find(&body.code).filter_map(|(_, op)| op.local()).for_each(|local| counts[local] += 1);
    counts
}

/// Counts exports, and leaves out memories.
pub fn count_uses(module: &Module) -> ItemMap<u32> {
    let add_uses = |mut uses: Vec<Item>, item: Item| {
        module.for_each_use(item, &mut |used| {
            if !matches!(used, Item::Memory(_)) {
                uses.push(used);
            }
        });
        uses
    };
    let items: Vec<_> = module.items().collect();
    let uses: Vec<_> = items.into_par_iter().fold(Vec::new, add_uses).collect();
    let mut counts = ItemMap::default();
    for item in uses.into_iter().flatten().chain(module.exports.iter().map(|export| export.item)) {
        counts[item] += 1;
    }
    counts
}
