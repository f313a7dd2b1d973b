//! Bounds all that the late steps may read and write when they run.
//!
//! They may write whatever they take the address of, follow every pointer that they can load, and call every function
//! that they have a slot and a call of the right type for. They may reach any symbol that is pinned by then, and any address that is
//! in no object. Whatever else is not understood stands for all of the state.

use crate::state::State;
use crate::state::provenance::statics;
use crate::state::tags::{Decoder, fragments, is_of_block};
use analysis::liveness::Node;
use analysis::tables::{PlainTable, plain_tables};
use ir::link::{Link, Pin, Pointer, Ranges, SymbolKind};
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use toolchains::allocator::{Allocator, Heap, reports_failure};
use toolchains::entries::never_calls_back;

pub(super) struct LateUses<'a> {
    module: &'a Module,
    link: &'a Link,
    allocator: Option<Allocator>,
    /// All but the heads and the free chunks of a proven heap.
    programs_bytes: Ranges,
    /// The static data and that heap.
    laid_out: Ranges,
    /// The linker's, unless code can change it.
    table: Option<PlainTable>,

    decoder: Decoder<'a>,

    reached: FxHashSet<Node>,
    pending: Vec<Node>,
    called_types: FxHashSet<TypeId>,
    /// The functions whose slots are reached, by type, until a call of that type is.
    uncalled: FxHashMap<TypeId, Vec<FuncId>>,
    read: Ranges,
    written: Ranges,
    may_use_anything: bool,
}

impl<'a> LateUses<'a> {
    /// `module` has the state that the other steps leave, and `heap` is its heap. `original` is its link before that.
    pub fn new(module: &'a Module, original: &Link, heap: Option<&Heap>) -> Option<Self> {
        let link = module.link.as_ref()?;
        let mut bookkeeping: Ranges = heap.iter().flat_map(|heap| heap.segments.iter().cloned()).collect();
        heap.iter().flat_map(|heap| &heap.blocks).for_each(|block| bookkeeping.remove(block.clone()));

        let laid_out = [statics(link)]
            .into_iter()
            .chain(heap.into_iter().flat_map(|heap| heap.segments.iter().cloned()))
            .collect();
        let table = link.table.and_then(|table| plain_tables(module).remove(&table));
        let mut uses = LateUses {
            module,
            link,
            // Without a heap to prove what it is, its objects are state like any other.
            allocator: Allocator::of(module)
                .map(|it| if heap.is_some() { it } else { Allocator { state: Vec::new(), ..it } }),
            programs_bytes: bookkeeping.complement(),
            laid_out,
            table,
            decoder: Decoder::new(link),
            reached: FxHashSet::default(),
            pending: Vec::new(),
            called_types: FxHashSet::default(),
            uncalled: FxHashMap::default(),
            read: Ranges::default(),
            written: Ranges::default(),
            may_use_anything: false,
        };
        uses.pending.extend(original.iter().filter(|(_, symbol)| symbol.pin.is_some()).map(|(id, _)| Node::Symbol(id)));
        Some(uses)
    }

    /// Whether a run that touched these bytes, its own frames aside, has to stay behind the late steps.
    pub fn conflict_with(&self, read: &Ranges, written: &Ranges, entered: &[FuncId]) -> bool {
        let is_stray = |range: &Range<u64>| !self.laid_out.covers(range);
        let shares_item = |&func: &FuncId| {
            let mut shares = false;
            for &op in self.module.bodies[func].code.iter() {
                self.for_each_state_item(op, |item| shares |= self.reached.contains(&item.into()));
            }
            shares
        };
        self.may_use_anything
            || read.iter().any(|range| is_stray(&range) || self.written.overlaps(&range))
            || written
                .iter()
                .any(|range| is_stray(&range) || self.written.overlaps(&range) || self.read.overlaps(&range))
            || entered.iter().any(shares_item)
    }

    /// `state` is the one that the step finds, but for the work of earlier late ones.
    pub fn add(&mut self, step: FuncId, state: &State) {
        for tag in state.provenance.iter().flat_map(|it| it.pinned.iter().chain(&it.globals)) {
            let tag = tag.to_le_bytes();
            for fragment in fragments(&tag).map(|range| &tag[range]) {
                let others = is_of_block(fragment[0]).then(Link::heap);
                self.pending.extend(self.decoder.decode(fragment, None).0.into_iter().chain(others).map(Node::Symbol));
            }
        }
        self.pending.push(Item::Func(step).into());
        while let Some(node) = self.pending.pop() {
            match node {
                _ if !self.reached.insert(node) => {}
                Node::Item(Item::Func(func)) => self.scan_func(func),
                Node::Item(_) => {}
                Node::Symbol(symbol) => self.scan_symbol(symbol),
            }
        }
    }

    fn scan_func(&mut self, func: FuncId) {
        let module = self.module;
        // A host that calls back would see the work of a later step too soon.
        self.may_use_anything |= module.funcs[func].import.as_ref().is_some_and(|import| !never_calls_back(import));
        let allocator = self.allocator.as_ref().filter(|allocator| allocator.funcs.contains(&func));
        let own_state = allocator.map(|allocator| [&allocator.state[..], &[Link::heap()]].concat());
        let code = &module.bodies[func].code;
        for (at, &op) in code.iter().enumerate() {
            if own_state.is_some() && reports_failure(module, self.link, op) {
                continue;
            }
            let is_own = |symbol: &SymbolId| own_state.as_ref().is_some_and(|own| own.contains(symbol));
            if let Some(symbol) = module.symbol_of(op).filter(|symbol| !is_own(symbol)) {
                // The heap's base may lead anywhere, and so may a distance from a thread's base.
                self.may_use_anything |= symbol == Link::heap() || self.link.symbols[symbol].pin == Some(Pin::Retained);
                match loaded_bytes(code, at) {
                    Some(bytes) => self.load(bytes),
                    None => self.pending.push(symbol.into()),
                }
            }
            match op {
                Op::Call(callee) | Op::ReturnCall(callee) | Op::RefFunc(callee) => {
                    self.pending.push(Item::Func(callee).into())
                }
                Op::CallIndirect(ty, table) | Op::ReturnCallIndirect(ty, table) => {
                    self.may_use_anything |=
                        self.table.is_none() || self.link.table != Some(table) || module.has_subtyping();
                    self.call_type(ty);
                }
                Op::CallRef(_) | Op::ReturnCallRef(_) => self.may_use_anything = true,
                Op::MemorySize(_) | Op::MemoryGrow(_) => self.may_use_anything |= own_state.is_none(),
                _ => {}
            }
            let mut items = Vec::new();
            self.for_each_state_item(op, |item| items.push(Node::Item(item)));
            self.pending.extend(items);
        }
    }

    fn load(&mut self, bytes: Range<u64>) {
        self.follow(self.link.pointers_over(&bytes));
        self.read.insert(bytes);
    }

    fn follow<'p>(&mut self, pointers: impl IntoIterator<Item = &'p Pointer>) {
        self.pending.extend(pointers.into_iter().map(|pointer| Node::Symbol(pointer.target)));
    }

    fn scan_symbol(&mut self, symbol: SymbolId) {
        let kind = &self.link.symbols[symbol].kind;
        if let SymbolKind::Slot(slot) = kind {
            let Some(func) = self.table.as_ref().and_then(|table| Some(table.entries.get(slot)?.func)) else { return };
            let ty = self.module.funcs[func].ty;
            self.uncalled.entry(ty).or_default().push(func);
            if self.called_types.contains(&ty) {
                self.call_type(ty);
            }
        }
        let is_read_only = matches!(kind, SymbolKind::Object(object) if object.is_read_only);
        for extent in self.link.extents(symbol) {
            self.follow(self.link.pointers_in(&extent));
            let bytes = if is_read_only { &mut self.read } else { &mut self.written };
            bytes.extend(self.programs_bytes.within(extent));
        }
    }

    fn call_type(&mut self, ty: TypeId) {
        self.called_types.insert(ty);
        let funcs = self.uncalled.remove(&ty).unwrap_or_default();
        self.pending.extend(funcs.into_iter().map(|func| Node::Item(Item::Func(func))));
    }

    /// Visits the state outside memory that `op` uses.
    fn for_each_state_item(&self, op: Op, mut visit: impl FnMut(Item)) {
        match op {
            Op::GlobalGet(global) | Op::GlobalSet(global)
                if self.module.globals[global].ty.mutable && self.link.stack_pointer != Some(global) =>
            {
                visit(Item::Global(global))
            }
            Op::CallIndirect(_, table) | Op::ReturnCallIndirect(_, table) if self.table.is_none() => {
                visit(Item::Table(table))
            }
            Op::MemoryInit(data, _) | Op::DataDrop(data) => visit(Item::Data(data)),
            Op::Opaque(id) => {
                let uses = self.module.opaques[id].uses.iter().copied();
                uses.filter(|item| !matches!(item, Item::Memory(_) | Item::Type(_))).for_each(visit)
            }
            _ => {}
        }
    }
}

/// The bytes that are loaded, if the op at `at` is a part of a load from a constant address.
fn loaded_bytes(code: &[Op], at: usize) -> Option<Range<u64>> {
    let first = if matches!(code[at], Op::Load(..)) { at.checked_sub(1)? } else { at };
    let [Op::Const(ty, base) | Op::Address(ty, base, _), Op::Load(access, to), ..] = code[first..] else { return None };
    let start = ty.unsigned(base).saturating_add(to.offset.into());
    Some(start..start.saturating_add(access.bytes.into()))
}
