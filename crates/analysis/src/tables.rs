//! The tables whose entries are known.

use ir::*;
use rustc_hash::FxHashMap;

/// A function in an active segment.
#[derive(Clone, Copy)]
pub struct Entry {
    pub elem: ElemId,
    pub position: usize,
    pub func: FuncId,
}

/// A table that no instruction but a call names, and that disjoint segments fill with functions over nulls.
///
/// So leaving out an entry leaves a null in its place, and changes nothing else.
pub struct PlainTable {
    pub elems: Vec<ElemId>,
    /// By slot.
    pub entries: FxHashMap<u64, Entry>,
    /// Whether the host cannot reach it either, so that it never changes and only calls read it.
    pub is_fixed: bool,
}

pub fn plain_tables(module: &Module) -> FxHashMap<TableId, PlainTable> {
    let mut segments = FxHashMap::<TableId, Vec<ElemId>>::default();
    for (id, elem) in module.elems.iter() {
        elem.active.iter().for_each(|(table, _)| segments.entry(*table).or_default().push(id));
    }
    let mut is_named = ItemMap::<bool>::default();
    module.opaques.iter().flat_map(|opaque| &opaque.uses).for_each(|&item| is_named[item] = true);

    let mut tables = FxHashMap::default();
    for (table, elems) in segments {
        let is_touched = is_named[Item::Table(table)] || elems.iter().any(|&elem| is_named[Item::Elem(elem)]);
        if !is_touched && is_laid_out_plainly(module, table, &elems) {
            let entries = elems.iter().flat_map(|&elem| entries_of(module, elem)).collect();
            tables.insert(table, PlainTable { elems, entries, is_fixed: !module.is_public(Item::Table(table)) });
        }
    }
    tables
}

fn is_laid_out_plainly(module: &Module, table: TableId, elems: &[ElemId]) -> bool {
    let extents: Option<Vec<_>> = elems.iter().map(|&elem| module.elem_extent(&module.elems[elem])).collect();
    let Some(mut extents) = extents else { return false };
    extents.sort_unstable_by_key(|extent| (extent.start, extent.end));
    let mut items = elems.iter().flat_map(|&elem| &module.elems[elem].items);
    module.tables[table].source.own().is_none_or(Option::is_none)
        && extents.is_sorted_by(|a, b| a.end <= b.start)
        && items.all(|item| matches!(item, ConstExpr::Func(_) | ConstExpr::Null(HeapType::FUNC)))
}

/// The functions of an active segment, each with its slot.
pub fn entries_of(module: &Module, elem: ElemId) -> impl Iterator<Item = (u64, Entry)> {
    let segment = &module.elems[elem];
    let slots = module.elem_extent(segment).unwrap_or(0..0);
    slots.zip(segment.items.iter().enumerate()).filter_map(move |(slot, (position, item))| match *item {
        ConstExpr::Func(func) => Some((slot, Entry { elem, position, func })),
        _ => None,
    })
}
