//! Orders functions, types and globals: the most used get the short indices.

use crate::Settings;
use ir::{Item, ItemMap, Module};
use std::cmp::Reverse;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let before: Vec<_> = module.items().collect();
    let mut counts = ItemMap::<u32>::default();
    for item in module.items() {
        module.for_each_use(item, &mut |used| counts[used] += 1);
    }
    module.exports.iter().for_each(|export| counts[export.item] += 1);

    let mut funcs: Vec<_> = module.defined_funcs().collect();
    let imports = module.funcs.ids().len() - funcs.len();
    funcs.sort_by_key(|&func| Reverse(counts[Item::Func(func)]));
    let mut tiers = vec![0; module.funcs.id_limit()];
    for (place, &func) in funcs.iter().enumerate() {
        tiers[func] = crate::cost::unsigned((imports + place) as u64);
    }
    module.funcs.sort_by_key(|func| tiers[func]);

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
    !module.items().eq(before)
}
