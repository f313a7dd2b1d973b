//! Orders functions, types and globals. The most used get the short indices, and like functions stand together.

use crate::Settings;
use analysis::body::kinship::order_by_kinship;
use analysis::cost;
use ir::{Item, ItemMap, Module};
use rayon::prelude::*;
use std::cmp::Reverse;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let items: Vec<_> = module.items().collect();
    let counts = count_uses(module, &items);
    order_funcs(module, &counts);

    // A type or an initializer may mention only those before it.
    let mentions_its_kind = |item: Item| {
        let mut found = false;
        module.for_each_use(item, &mut |used| found |= std::mem::discriminant(&used) == std::mem::discriminant(&item));
        found
    };
    let types_are_free = !module.types.ids().iter().any(|&id| mentions_its_kind(Item::Type(id)));
    let globals_are_free = !module.globals.ids().iter().any(|&id| mentions_its_kind(Item::Global(id)));
    if types_are_free {
        module.types.sort_by_key(|id| Reverse(counts[Item::Type(id)]));
    }
    if globals_are_free {
        module.globals.sort_by_key(|id| Reverse(counts[Item::Global(id)]));
    }
    !module.items().eq(items)
}

fn count_uses(module: &Module, items: &[Item]) -> ItemMap<u32> {
    let uses_of = |mut uses: Vec<Item>, &item: &Item| {
        module.for_each_use(item, &mut |used| uses.extend((!matches!(used, Item::Memory(_))).then_some(used)));
        uses
    };
    let uses: Vec<_> = items.par_iter().fold(Vec::new, uses_of).collect();
    let mut counts = ItemMap::default();
    uses.into_iter().flatten().chain(module.exports.iter().map(|export| export.item)).for_each(|it| counts[it] += 1);
    counts
}

fn order_funcs(module: &mut Module, counts: &ItemMap<u32>) {
    let mut funcs: Vec<_> = module.defined_funcs().collect();
    let imports = module.funcs.ids().len() - funcs.len();
    funcs.sort_by_key(|&func| Reverse(counts[Item::Func(func)]));
    let mut index_sizes = vec![0; module.funcs.id_limit()];
    funcs.iter().zip(imports as u64..).for_each(|(&func, index)| index_sizes[func] = cost::unsigned(index));

    funcs.sort_by_key(|&func| (index_sizes[func], func));
    funcs.chunk_by_mut(|&a, &b| index_sizes[a] == index_sizes[b]).for_each(|tier| order_by_kinship(module, tier));
    let mut places = vec![0; index_sizes.len()];
    funcs.iter().enumerate().for_each(|(place, &func)| places[func] = place);
    module.funcs.sort_by_key(|func| places[func]);
}
