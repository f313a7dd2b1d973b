//! The vtables of a module, and the offset at which a call finds each of their slots.

use ir::link::{Link, Pin, Pointer, SymbolKind};
use ir::{Module, SymbolId};
use rustc_hash::FxHashMap;
use std::ops::Range;
use toolchains::{cxx, rust};

/// Vtables that the same calls can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Family {
    Cxx,
    TypeInfo,
    Rust,
}

/// Leaves out those that the host can read.
pub(super) fn all(module: &Module) -> FxHashMap<SymbolId, Family> {
    let Some(link) = module.link.as_ref().filter(|_| !module.has_subtyping()) else { return FxHashMap::default() };
    let of_cxx = link.iter().filter(|(_, symbol)| cxx::is_vtable(symbol));
    let of_cxx = of_cxx.map(|(id, it)| (id, if cxx::is_type_info_vtable(it) { Family::TypeInfo } else { Family::Cxx }));
    let of_rust = link.method_tables.iter().map(|&id| (id, Family::Rust));
    of_cxx.chain(of_rust).filter(|&(id, _)| link.symbols[id].pin != Some(Pin::Exported)).collect()
}

impl Family {
    /// Shows `visit` each pointer of a vtable, with the offsets at which a call may load it. Any code may load one that
    /// has none.
    pub fn for_each_pointer(self, link: &Link, vtable: &Range<u64>, mut visit: impl FnMut(&Pointer, &[u64])) {
        if self != Family::Rust {
            return for_each_of_cxx(link, vtable, visit);
        }
        for pointer in link.pointers_in(vtable) {
            let offset = Some(pointer.address - vtable.start).filter(|&offset| offset >= rust::FIRST_METHOD);
            visit(pointer, offset.as_slice());
        }
    }
}

/// Offsets count from an address point, which follows the offset to the top of the object, and a type's address or a
/// null. A vtable may have several.
fn for_each_of_cxx(link: &Link, vtable: &Range<u64>, mut visit: impl FnMut(&Pointer, &[u64])) {
    let (mut points, mut offsets, mut next) = (Vec::new(), Vec::new(), vtable.start);
    for pointer in link.pointers_in(vtable) {
        let word = u64::from(pointer.len);
        if matches!(link.symbols[pointer.target].kind, SymbolKind::Slot(_)) {
            points.extend((next + 2 * word..=pointer.address).step_by(word as usize));
        } else {
            points = vec![pointer.address + word];
        }
        offsets.clear();
        offsets.extend(points.iter().filter_map(|&point| pointer.address.checked_sub(point)));
        visit(pointer, &offsets);
        next = pointer.address + word;
    }
}
