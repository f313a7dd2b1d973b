//! Orders functions, types and globals. The most used get the short indices, and like functions stand together.

use crate::settings::Settings;
use analysis::body::kinship::order_by_kinship;
use analysis::body::uses::count_uses;
use analysis::cost;
use ir::{Item, ItemMap, Module, TypeId};
use std::cmp::Reverse;

/// The indices below this take one byte.
const SHORT_INDICES: usize = 128;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let before: Vec<_> = module.items().collect();
    let counts = count_uses(module);
    order_funcs(module, &counts);
    order_types(module, &counts);
    order_globals(module, &counts);
    !module.items().eq(before)
}

/// A recursion group stays in one piece, and goes by its first type.
fn order_types(module: &mut Module, counts: &ItemMap<u32>) {
    let leader = |id: TypeId| Item::Type(TypeId(module.types[id].group.start));
    let mut groups = Vec::new();
    for members in module.types.ids().chunk_by(|&a, &b| leader(a) == leader(b)) {
        let (mut uses, mut needs) = (0, Vec::new());
        for &member in members {
            uses += counts[Item::Type(member)];
            module.for_each_use(Item::Type(member), &mut |used| {
                if let Item::Type(used) = used {
                    needs.push(leader(used));
                }
            });
        }
        groups.push(Entry { item: leader(members[0]), width: members.len(), uses, needs });
    }
    let places = places(&groups, SHORT_INDICES);
    let mut group_places = vec![0; module.types.id_limit()];
    for &id in module.types.ids() {
        group_places[id] = places[leader(id)];
    }
    module.types.sort_by_key(|id| group_places[id]);
}

fn order_globals(module: &mut Module, counts: &ItemMap<u32>) {
    let mut own = Vec::new();
    for (id, global) in module.globals.iter() {
        let Some(initializer) = global.source.own() else { continue };
        let mut needs = Vec::new();
        initializer.for_each_use(&mut |used| {
            if matches!(used, Item::Global(_)) && module.import(used).is_none() {
                needs.push(used);
            }
        });
        own.push(Entry { item: Item::Global(id), width: 1, uses: counts[Item::Global(id)], needs });
    }
    let imports = module.globals.ids().len() - own.len();
    let places = places(&own, SHORT_INDICES.saturating_sub(imports));
    module.globals.sort_by_key(|id| places[Item::Global(id)]);
}

/// A global or a group of types.
struct Entry {
    item: Item,
    /// How many indices it takes.
    width: usize,
    uses: u32,
    /// The entries that it mentions, which have to come before it.
    needs: Vec<Item>,
}

/// Fills the short indices with the most used entries. The others keep their order, in which like ones are neighbours.
fn places(entries: &[Entry], short_indices: usize) -> ItemMap<usize> {
    let mut position = ItemMap::default();
    for (at, entry) in entries.iter().enumerate() {
        position[entry.item] = at;
    }
    let mut by_use: Vec<_> = (0..entries.len()).collect();
    by_use.sort_by_key(|&at| Reverse(entries[at].uses as usize / entries[at].width));

    let (mut order, mut is_placed, mut room) = (Vec::new(), vec![false; entries.len()], short_indices);
    for wanted in by_use.into_iter().take(4 * short_indices) {
        let (mut needed, mut pending, mut width) = (Vec::new(), vec![wanted], 0);
        while let Some(at) = pending.pop().filter(|_| width <= room) {
            if !is_placed[at] && !needed.contains(&at) {
                needed.push(at);
                width += entries[at].width;
                pending.extend(entries[at].needs.iter().map(|&item| position[item]));
            }
        }
        if width <= room {
            room -= width;
            // The order that they have is a valid one.
            needed.sort_unstable();
            needed.iter().for_each(|&at| is_placed[at] = true);
            order.extend(needed);
        }
    }
    order.extend((0..entries.len()).filter(|&at| !is_placed[at]));

    let mut places = ItemMap::default();
    for (place, at) in order.into_iter().enumerate() {
        places[entries[at].item] = place;
    }
    places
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
