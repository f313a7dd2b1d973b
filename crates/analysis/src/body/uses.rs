//! How often a module names each of its items, and a body each of its locals.

use ir::{Body, Item, ItemMap, Module, Op, positions};
use rayon::prelude::*;

/// Counts the ops on locals that `is_counted` accepts.
#[inline]
pub fn count_locals(body: &Body, is_counted: impl Fn(Op) -> bool) -> Vec<u32> {
    let mut counts = vec![0; body.locals.len()];
    for at in positions(&body.code, is_counted) {
        body.code[at].local().into_iter().for_each(|local| counts[local] += 1);
    }
    counts
}

pub fn count_reads(body: &Body) -> Vec<u32> {
    count_locals(body, |op| matches!(op, Op::LocalGet(_)))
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
