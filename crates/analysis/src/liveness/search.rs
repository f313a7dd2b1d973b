//! The search from the roots. Some edges wait for an indirect call that can follow them.

use super::entries::Entries;
use super::found::{Liveness, Node, Reason, Unreachable};
use super::virtual_calls::{Reach, Tracer};
use super::vtables::{self, Family};
use crate::flow::is_within;
use crate::tables::{Entry, entries_of};
use ir::link::{Link, Pointer};
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::ops::Range;
use toolchains::{cxx, entries, rust};

/// A kind of indirect call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Call {
    Through(TableId, TypeId),
    Virtual(TypeId, Reach),
}

#[derive(Clone, Copy)]
enum Edge {
    /// From a segment or a slot's symbol to the function.
    Entry(Node, Entry),
    /// From a vtable to the slot that it holds at this address.
    Virtual(SymbolId, u64, SymbolId),
}

struct Search<'a, F> {
    module: &'a Module,
    unreachable: &'a Unreachable,
    visit: F,
    found: Liveness,
    queue: VecDeque<Node>,
    entries: Entries,
    vtables: FxHashMap<SymbolId, Family>,
    formatters: FxHashSet<FuncId>,
    /// The active segments of each table and memory.
    segments: FxHashMap<Item, Vec<Item>>,
    calls: FxHashSet<Call>,
    waiting: FxHashMap<Call, Vec<Edge>>,
    /// For the address of a pointer to a locale's facet, the `id` without which no code gets at it.
    facet_ids: FxHashMap<u64, SymbolId>,
    /// The pointer to a facet that waits for each `id`.
    waiting_facets: FxHashMap<SymbolId, Pointer>,
}

impl Liveness {
    pub fn of(module: &Module) -> Liveness {
        Liveness::assuming(module, &Unreachable::default())
    }

    pub fn assuming(module: &Module, unreachable: &Unreachable) -> Liveness {
        run(module, unreachable, |_, _| {})
    }

    /// Also shows `visit` every reason for which each node is live, some more than once. These are the graph's edges.
    pub fn with_edges(module: &Module, visit: impl FnMut(Node, Reason)) -> Liveness {
        run(module, &Unreachable::default(), visit)
    }
}

fn run(module: &Module, unreachable: &Unreachable, visit: impl FnMut(Node, Reason)) -> Liveness {
    let symbols = module.link.as_ref().map_or(&[][..], |link| &link.symbols);
    let mut search = Search {
        module,
        unreachable,
        visit,
        found: Liveness { symbols: vec![None; symbols.len()], ..Liveness::default() },
        queue: VecDeque::new(),
        entries: Entries::of(module),
        vtables: vtables::all(module),
        formatters: module.link.iter().flat_map(rust::formatters).collect(),
        segments: FxHashMap::default(),
        calls: FxHashSet::default(),
        waiting: FxHashMap::default(),
        facet_ids: module.link.iter().flat_map(|link| cxx::classic_facets(module, link)).collect(),
        waiting_facets: FxHashMap::default(),
    };
    search.reach_roots();
    while let Some(node) = search.queue.pop_front() {
        match (node, &module.link) {
            (Node::Item(Item::Func(func)), _) => search.scan_func(func),
            (Node::Item(Item::Elem(elem)), _) if search.entries.is_divisible[Item::Elem(elem)] => {
                search.scan_entries(elem)
            }
            (Node::Item(item), _) => search.scan_item(item),
            (Node::Symbol(symbol), Some(link)) => search.scan_symbol(link, symbol),
            (Node::Symbol(_), None) => unreachable!("symbols come with link facts"),
        }
    }
    search.found.unused_pointers.extend(search.waiting_facets.values().map(|pointer| pointer.address));
    search.found
}

impl<F: FnMut(Node, Reason)> Search<'_, F> {
    #[inline]
    fn reach(&mut self, node: impl Into<Node>, reason: Reason) {
        let node = node.into();
        (self.visit)(node, reason);
        let known = match node {
            Node::Item(item) => &mut self.found.items[item],
            Node::Symbol(symbol) => &mut self.found.symbols[symbol],
        };
        if known.is_none() {
            *known = Some(reason);
            self.queue.push_back(node);
        }
    }

    fn reach_roots(&mut self) {
        let module = self.module;
        for (position, export) in module.exports.iter().enumerate() {
            self.reach(export.item, Reason::Exported(position));
        }
        if let Some(start) = module.start {
            self.reach(Item::Func(start), Reason::Instantiation);
        }
        for (id, elem) in module.elems.iter() {
            let Some((table, _)) = elem.active else { continue };
            self.add_segment(Item::Elem(id), Item::Table(table), module.elem_extent(elem).is_none());
            if self.entries.is_divisible[Item::Elem(id)] {
                self.found.dead_entries.extend((0..elem.items.len()).map(|position| (id, position)));
            }
        }
        for (id, data) in module.datas.iter() {
            let Some((memory, _)) = data.active else { continue };
            self.add_segment(Item::Data(id), Item::Memory(memory), module.data_extent(data).is_none());
        }
        for (id, symbol) in module.link.iter().flat_map(Link::iter) {
            if let Some(pin) = symbol.pin {
                self.reach(id, Reason::Pinned(pin));
            }
        }
    }

    fn add_segment(&mut self, segment: Item, target: Item, may_trap: bool) {
        self.segments.entry(target).or_default().push(segment);
        if may_trap || self.module.import(target).is_some() {
            self.reach(segment, Reason::Instantiation);
        }
    }

    fn scan_item(&mut self, item: Item) {
        let (module, reason) = (self.module, Reason::UsedBy(item.into()));
        module.for_each_use(item, &mut |used| self.reach(used, reason));
        for segment in self.segments.remove(&item).unwrap_or_default() {
            self.reach(segment, reason);
        }
    }

    fn scan_func(&mut self, func: FuncId) {
        let (module, reason) = (self.module, Reason::UsedBy(Item::Func(func).into()));
        let (body, mut tracer) = (&module.bodies[func], Tracer::new(module, func, self.formatters.contains(&func)));
        module.for_each_declared_use(func, &mut |used| self.reach(used, reason));
        let has_vtables = !self.vtables.is_empty();
        let unreachable = self.unreachable.get(&func).map_or(&[][..], Vec::as_slice);
        for (at, op) in Kinds::NAMING.find(&body.code).filter(|&(at, _)| !is_within(unreachable, at)) {
            module.for_each_op_use(body, op, &mut |used| self.reach(used, reason));
            if let Some(symbol) = module.symbol_of(op) {
                self.reach(symbol, reason);
            }
            let called = match op {
                Op::CallIndirect(ty, table) | Op::ReturnCallIndirect(ty, table) => {
                    self.make_call(Call::Through(table, ty));
                    Some(ty)
                }
                Op::Call(callee) | Op::ReturnCall(callee) if has_vtables => entries::type_invoked_by(module, callee),
                Op::MemorySize(Link::MEMORY) | Op::MemoryGrow(Link::MEMORY) if module.link.is_some() => {
                    self.reach(Link::heap(), reason);
                    None
                }
                _ => None,
            };
            if let Some(ty) = called.filter(|_| has_vtables) {
                tracer.reaches(at).into_iter().for_each(|reach| self.make_call(Call::Virtual(ty, reach)));
            }
        }
    }

    fn scan_entries(&mut self, elem: ElemId) {
        let (module, node) = (self.module, Node::Item(Item::Elem(elem)));
        let (table, _) = module.elems[elem].active.as_ref().expect("only active segments are divisible");
        self.reach(Item::Table(*table), Reason::UsedBy(node));
        for (_, entry) in entries_of(module, elem) {
            if !self.entries.with_symbol.contains(&(elem, entry.position)) {
                self.offer_entry(node, entry);
            }
        }
    }

    fn offer_entry(&mut self, from: Node, entry: Entry) {
        let (table, _) = *self.module.elems[entry.elem].active.as_ref().expect("entries are active");
        if self.entries.is_call_only[Item::Table(table)] {
            self.follow_on(Call::Through(table, self.module.funcs[entry.func].ty), Edge::Entry(from, entry));
        } else {
            self.follow(Edge::Entry(from, entry));
        }
    }

    fn scan_symbol(&mut self, link: &Link, id: SymbolId) {
        let symbol = &link.symbols[id];
        if let Some(&entry) = self.entries.by_symbol.get(&id) {
            return self.offer_entry(id.into(), entry);
        }
        if let Some(pointer) = self.waiting_facets.remove(&id) {
            self.reach(pointer.target, Reason::UsedBy(id.into()));
        }
        if symbol.is_block() {
            self.reach(Link::heap(), Reason::UsedBy(id.into()));
        }
        for extent in link.extents(id) {
            match self.vtables.get(&id) {
                Some(&family) => self.scan_vtable(link, id, family, &extent),
                None => link.pointers_in(&extent).iter().for_each(|pointer| self.follow_pointer(id, pointer)),
            }
        }
    }

    fn follow_pointer(&mut self, holder: SymbolId, pointer: &Pointer) {
        match self.facet_ids.get(&pointer.address) {
            Some(&id) if !self.found.is_live(id) && !self.waiting_facets.contains_key(&id) => {
                self.waiting_facets.insert(id, *pointer);
            }
            Some(&id) if self.found.is_live(id) => self.reach(pointer.target, Reason::UsedBy(id.into())),
            _ => self.reach(pointer.target, Reason::UsedBy(holder.into())),
        }
    }

    fn scan_vtable(&mut self, link: &Link, vtable: SymbolId, family: Family, extent: &Range<u64>) {
        family.for_each_pointer(link, extent, |pointer, offsets| {
            let Some(entry) = self.entries.by_symbol.get(&pointer.target).filter(|_| !offsets.is_empty()) else {
                self.reach(pointer.target, Reason::UsedBy(vtable.into()));
                return;
            };
            let (ty, edge) = (self.module.funcs[entry.func].ty, Edge::Virtual(vtable, pointer.address, pointer.target));
            self.found.unused_pointers.insert(pointer.address);
            for reach in offsets.iter().map(|&offset| Reach::Offset(family, offset)).chain([Reach::Any(family)]) {
                self.follow_on(Call::Virtual(ty, reach), edge);
            }
        });
    }

    /// Follows the edge now, or when a live function makes such a call.
    fn follow_on(&mut self, call: Call, edge: Edge) {
        if self.calls.contains(&call) {
            self.follow(edge);
        } else {
            self.waiting.entry(call).or_default().push(edge);
        }
    }

    fn make_call(&mut self, call: Call) {
        if self.calls.insert(call) {
            self.waiting.remove(&call).into_iter().flatten().for_each(|edge| self.follow(edge));
        }
    }

    fn follow(&mut self, edge: Edge) {
        let (from, to) = match edge {
            Edge::Entry(from, entry) => {
                self.found.dead_entries.remove(&(entry.elem, entry.position));
                (from, Item::Func(entry.func).into())
            }
            Edge::Virtual(vtable, address, slot) => {
                self.found.unused_pointers.remove(&address);
                (vtable.into(), Node::Symbol(slot))
            }
        };
        self.reach(to, Reason::UsedBy(from));
    }
}
