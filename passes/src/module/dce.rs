//! Removes the functions, globals, types, imports, segments and table entries that nothing can reach.
//!
//! A segment that may make instantiation trap stays. A removed table entry is null.

use crate::settings::Settings;
use analysis::liveness::Liveness;
use ir::{ConstExpr, Elem, ElemId, Item, Module};

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let is_empty = |&mut start: &mut _| module.is_defined(start) && module.bodies[start].code.is_empty();
    let dropped_start = { module.start }.take_if(is_empty).is_some();
    module.start = module.start.filter(|_| !dropped_start);

    let liveness = Liveness::of(module);
    let changed = module.items().any(|item| !liveness.is_live(item)) || !liveness.dead_entries().is_empty();
    module.retain_funcs(|id| liveness.is_live(Item::Func(id)));
    module.types.retain(|id, _| liveness.is_live(Item::Type(id)));
    module.tables.retain(|id, _| liveness.is_live(Item::Table(id)));
    module.memories.retain(|id, _| liveness.is_live(Item::Memory(id)));
    module.globals.retain(|id, _| liveness.is_live(Item::Global(id)));
    module.tags.retain(|id, _| liveness.is_live(Item::Tag(id)));
    module.elems.retain(|id, _| liveness.is_live(Item::Elem(id)));
    module.datas.retain(|id, _| liveness.is_live(Item::Data(id)));
    remove_dead_entries(module, &liveness);
    changed || dropped_start
}

/// Splits segments around their dead entries.
fn remove_dead_entries(module: &mut Module, liveness: &Liveness) {
    let mut split: Vec<ElemId> = liveness.dead_entries().iter().map(|&(elem, _)| elem).collect();
    split.sort_unstable();
    split.dedup();
    for &id in &split {
        let Some(Elem { active: Some((table, ConstExpr::Const(index_ty, first))), ty, items }) =
            module.elems.get(id).cloned()
        else {
            continue;
        };
        let is_live = |position: &usize| !liveness.dead_entries().contains(&(id, *position));
        let live: Vec<_> = (0..items.len()).filter(is_live).collect();
        for run in live.chunk_by(|a, b| a + 1 == *b) {
            let offset = ConstExpr::Const(index_ty, index_ty.wrap(first.wrapping_add(run[0] as i64)));
            module.elems.push(Elem { active: Some((table, offset)), ty, items: items[run[0]..][..run.len()].to_vec() });
        }
    }
    module.elems.retain(|id, _| split.binary_search(&id).is_err());
}
