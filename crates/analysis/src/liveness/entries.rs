//! The tables whose entries can die one by one.

use crate::tables::{Entry, plain_tables};
use ir::link::SymbolKind;
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(super) struct Entries {
    /// Marks the tables in which only a call of its very type can reach an entry.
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
        let (mut entries, has_subtyping) = (Entries::default(), module.has_subtyping());
        for (id, table) in plain_tables(module) {
            let is_call_only = table.is_fixed && !has_subtyping;
            entries.is_call_only[Item::Table(id)] = is_call_only;
            let link = module.link.as_ref().filter(|link| link.table == Some(id));
            for (symbol, at) in link.iter().flat_map(|link| link.iter()) {
                if let SymbolKind::Slot(slot) = at.kind
                    && let Some(&entry) = table.entries.get(&slot)
                {
                    entries.by_symbol.insert(symbol, entry);
                    entries.with_symbol.insert((entry.elem, entry.position));
                }
            }
            table
                .elems
                .iter()
                .for_each(|&elem| entries.is_divisible[Item::Elem(elem)] = link.is_some() || is_call_only);
        }
        entries
    }
}
