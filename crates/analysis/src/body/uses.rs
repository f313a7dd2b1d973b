//! How often a module names each of its items.

use ir::{Item, ItemMap, Module};
use rayon::prelude::*;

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
