//! The tables whose entries can die one by one.

use ir::link::SymbolKind;
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// A function in an active segment.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub elem: ElemId,
    pub position: usize,
    pub func: FuncId,
}

#[derive(Default)]
pub(super) struct Entries {
    /// Marks the tables that only calls read, and that nothing but disjoint segments fills.
    pub is_call_only: ItemMap<bool>,
    /// The entries of the linker's table. Each is live only if its symbol is.
    pub by_symbol: FxHashMap<SymbolId, Entry>,
    /// The segment and position of each of those.
    pub with_symbol: FxHashSet<(ElemId, usize)>,
    /// Marks the segments whose functions are live only as entries.
    pub is_divisible: ItemMap<bool>,
}

impl Entries {
    pub fn of(module: &Module) -> Entries {
        let mut segments = FxHashMap::<TableId, Vec<ElemId>>::default();
        for (id, elem) in module.elems.iter() {
            elem.active.iter().for_each(|(table, _)| segments.entry(*table).or_default().push(id));
        }
        let mut is_exposed = ItemMap::<bool>::default();
        let uses = module.opaques.iter().flat_map(|opaque| opaque.uses.iter().copied());
        uses.for_each(|item| is_exposed[item] = true);

        let (mut entries, has_subtyping) = (Entries::default(), module.has_subtyping());
        for (table, elems) in segments {
            if elems.iter().any(|&elem| is_exposed[Item::Elem(elem)]) || !is_laid_out_plainly(module, table, &elems) {
                continue;
            }
            let item = Item::Table(table);
            entries.is_call_only[item] = !(has_subtyping || is_exposed[item] || module.is_public(item));
            let link = module.link.as_ref().filter(|link| link.table == Some(table));
            if let Some(link) = link {
                let by_slot: FxHashMap<_, _> = elems.iter().flat_map(|&elem| entries_of(module, elem)).collect();
                let entry =
                    |kind: &SymbolKind| if let SymbolKind::Slot(slot) = kind { by_slot.get(slot) } else { None };
                entries.by_symbol = link.iter().filter_map(|(id, at)| Some((id, *entry(&at.kind)?))).collect();
                entries.with_symbol = entries.by_symbol.values().map(|entry| (entry.elem, entry.position)).collect();
            }
            let is_divisible = link.is_some() || entries.is_call_only[item];
            elems.iter().for_each(|&elem| entries.is_divisible[Item::Elem(elem)] = is_divisible);
        }
        entries
    }
}

/// Whether leaving out an entry leaves a null in its place, and changes nothing else.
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
pub(super) fn entries_of(module: &Module, elem: ElemId) -> impl Iterator<Item = (u64, Entry)> {
    let segment = &module.elems[elem];
    let slots = module.elem_extent(segment).unwrap_or(0..0);
    slots.zip(segment.items.iter().enumerate()).filter_map(move |(slot, (position, item))| match *item {
        ConstExpr::Func(func) => Some((slot, Entry { elem, position, func })),
        _ => None,
    })
}
