//! Finds the bytes that a host can set between instantiation and its call of an entry.
//!
//! They are those of the first memory that the module points out or leaves out: its exported variables, and whatever
//! is outside its layout. The host is taken to leave the rest alone until the entry has run.

use super::entries::{Entry, precedes_host};
use ir::link::{Link, Ranges};
use ir::*;
use rangemap::RangeMap;
use rustc_hash::FxHashSet;
use std::ops::Range;
use toolchains::entries::{HEAP_BASE, size_of_exported};
use toolchains::llvm::stack_pointer;

/// Linkers leave this much free at the start of memory, and begin the data at a multiple of it.
const GLOBAL_BASE: u64 = 1024;
const HEAP_ALIGNMENT: u64 = 16;

#[derive(Default)]
pub(crate) struct HostBytes {
    /// With the position of each one's export.
    pub variables: RangeMap<u64, usize>,
    pub outside: Ranges,
    /// Where the data and the stack end, as far as is known.
    pub layout_end: u64,
}

impl HostBytes {
    pub fn of(module: &Module, entries: &[Entry]) -> HostBytes {
        let has_turn = (0..entries.len()).any(|position| !precedes_host(entries, position));
        let memory = module.memories.get(Link::MEMORY).filter(|_| module.is_public(Item::Memory(Link::MEMORY)));
        let Some(memory) = memory.filter(|_| has_turn) else { return HostBytes::default() };
        let layout = Layout::of(module);
        let layout_end = layout.end(module).unwrap_or(memory.minimum_size());
        let above = (!layout.owns_what_is_above(module, layout_end)).then_some(layout_end..memory.minimum_size());
        let outside = std::iter::once(0..layout.start()).chain(above).collect();
        HostBytes { variables: variables(module, layout.start()..layout_end), outside, layout_end }
    }

    pub fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.outside.is_empty()
    }
}

struct Layout {
    /// From the first active segment to the end of the last. Without link facts, zeroed data may follow.
    data: Option<Range<u64>>,
    stack_top: Option<u64>,
}

impl Layout {
    fn of(module: &Module) -> Layout {
        let is_in_memory = |data: &&Data| matches!(data.active, Some((Link::MEMORY, _)));
        let segments = module.datas.iter().map(|(_, data)| data).filter(is_in_memory);
        let extents = segments.filter_map(|data| module.data_extent(data));
        Layout {
            data: extents.reduce(|hull, next| hull.start.min(next.start)..hull.end.max(next.end)),
            stack_top: stack_pointer(module).and_then(|global| initial_address(module, global)),
        }
    }

    fn start(&self) -> u64 {
        match (&self.data, self.stack_top) {
            (Some(data), Some(top)) if top > data.start => data.start - data.start % GLOBAL_BASE,
            (Some(data), None) => data.start - data.start % HEAP_ALIGNMENT,
            // The stack may come first, and would not get this deep.
            (_, Some(top)) => GLOBAL_BASE.min(top / 2),
            (None, None) => 0,
        }
    }

    /// Nothing if zeroed data of unknown size comes last.
    fn end(&self, module: &Module) -> Option<u64> {
        let data_end = self.data.as_ref().map(|data| data.end.next_multiple_of(HEAP_ALIGNMENT));
        let known = match (data_end, self.stack_top) {
            (Some(data_end), Some(top)) if top >= data_end || module.link.is_some() => Some(top.max(data_end)),
            (Some(data_end), None) => Some(data_end),
            _ => None,
        };
        known.max(exported_address(module, HEAP_BASE))
    }

    /// A module that names the base of its heap allocates from there. If it exports it too, the host may as well.
    fn owns_what_is_above(&self, module: &Module, end: u64) -> bool {
        let is_base = |address: u64| address == end;
        let names_base = |op: &Op| matches!(*op, Op::Const(_, bits) | Op::Address(_, bits, _) if is_base(bits as u64));
        let mut words = module.datas.iter().flat_map(|(_, data)| data.bytes.array_windows());
        self.stack_top.is_some()
            && module.export(HEAP_BASE).is_none()
            && (module.bodies.iter().any(|body| body.code.iter().any(names_base))
                || words.any(|&word| is_base(u32::from_le_bytes(word).into())))
    }
}

fn initial_address(module: &Module, global: GlobalId) -> Option<u64> {
    let global = module.globals.get(global)?;
    global.source.own()?.offset().filter(|_| Ty::of(global.ty.content_type).is_some_and(Ty::is_int))
}

fn exported_address(module: &Module, name: &str) -> Option<u64> {
    let Item::Global(global) = module.export(name)? else { return None };
    initial_address(module, global).filter(|_| !module.globals[global].ty.mutable)
}

/// A linker exports a variable as a constant global. Without link facts, it may reach as far as the next one.
fn variables(module: &Module, layout: Range<u64>) -> RangeMap<u64, usize> {
    let mut exported = Vec::new();
    for (position, export) in module.exports.iter().enumerate() {
        if let Item::Global(global) = export.item
            && !module.globals[global].ty.mutable
            && let Some(address) = initial_address(module, global).filter(|address| layout.contains(address))
        {
            exported.push((address, position));
        }
    }
    exported.sort_unstable();
    let mut objects = RangeMap::new();
    for (id, object) in module.link.iter().flat_map(Link::objects).filter(|_| !exported.is_empty()) {
        objects.extend((!object.extent.is_empty()).then(|| (object.extent.clone(), id)));
    }

    let mut seen = FxHashSet::default();
    let mut variables = RangeMap::new();
    for &(address, position) in &exported {
        let next = exported.get(exported.partition_point(|&(other, _)| other <= address));
        let size = size_of_exported(&module.exports[position].name);
        if let (None, Some(link), Some(&object)) = (size, &module.link, objects.get(&address)) {
            variables.extend(writable_from(link, object, &mut seen).into_iter().map(|extent| (extent, position)));
            continue;
        }
        let extent = address..size.map_or(next.map_or(layout.end, |&(next, _)| next), |size| address + size);
        if !extent.is_empty() {
            variables.insert(extent, position);
        }
    }
    variables
}

/// The writable objects that a host can find from this one, and that are not `seen` yet.
fn writable_from(link: &Link, first: SymbolId, seen: &mut FxHashSet<SymbolId>) -> Vec<Range<u64>> {
    let (mut extents, mut pending) = (Vec::new(), vec![first]);
    while let Some(symbol) = pending.pop() {
        if let Some(object) = link.symbols[symbol].object().filter(|_| seen.insert(symbol)) {
            pending.extend(link.pointers_in(&object.extent).iter().map(|pointer| pointer.target));
            extents.extend((!object.is_read_only && !object.extent.is_empty()).then(|| object.extent.clone()));
        }
    }
    extents
}
