//! Bounds all that the late steps may read and write when they run.
//!
//! They may write whatever they take the address of, follow every pointer that they can load, and call every function
//! that they have a slot and a call of the right type for. They may reach any symbol that is pinned by then, and any
//! address that is in no object. Whatever else is not understood stands for all of the state.

use crate::state::State;
use crate::state::provenance::statics;
use crate::state::tags::{Decoder, fragments, is_of_block};
use analysis::calls::{Calls, Reach};
use analysis::tables::{PlainTable, plain_tables};
use ir::link::{Link, Pin, Pointer, Ranges, SymbolKind};
use ir::*;
use rustc_hash::FxHashSet;
use std::ops::Range;
use toolchains::allocator::{Allocator, Heap, SBRK, reports_failure};
use toolchains::entries::never_calls_back;

pub(super) struct LateUses<'a> {
    module: &'a Module,
    link: &'a Link,
    allocator: Option<Allocator>,
    /// It is a part of the allocator only where that calls it.
    sbrk: Option<FuncId>,
    /// All but the heads and the free chunks of a proven heap.
    programs_bytes: Ranges,
    /// The static data and that heap.
    laid_out: Ranges,
    /// The linker's, unless code can change it.
    table: Option<PlainTable>,
    decoder: Decoder<'a>,

    reach: Reach<'a>,
    /// How many of its functions have been scanned.
    scanned: usize,
    symbols: FxHashSet<SymbolId>,
    pending: Vec<SymbolId>,
    items: FxHashSet<Item>,
    read: Ranges,
    written: Ranges,
    may_use_anything: bool,
}

/// The call graph, less the calls that the allocator makes only when memory runs out.
pub(super) fn calls_with_enough_memory(module: &Module) -> Calls {
    let mut calls = Calls::of(module);
    if let (Some(link), Some(allocator)) = (&module.link, Allocator::of(module)) {
        for func in allocator.funcs {
            calls.callees[func].retain(|&callee| !reports_failure(module, link, Op::Call(callee)));
        }
    }
    calls
}

impl<'a> LateUses<'a> {
    /// `module` has the state that the other steps leave, and `heap` is its heap. `original` is its link before that.
    pub fn new(module: &'a Module, calls: &'a Calls, original: &Link, heap: Option<&Heap>) -> Option<Self> {
        let link = module.link.as_ref()?;
        let mut bookkeeping: Ranges = heap.iter().flat_map(|heap| heap.segments.iter().cloned()).collect();
        heap.iter().flat_map(|heap| &heap.blocks).for_each(|block| bookkeeping.remove(block.clone()));

        let laid_out: Ranges = [statics(link)]
            .into_iter()
            .chain(heap.into_iter().flat_map(|heap| heap.segments.iter().cloned()))
            .collect();
        let table = link.table.and_then(|table| plain_tables(module).remove(&table));
        let pinned = original.iter().filter(|(_, symbol)| symbol.pin.is_some()).map(|(id, _)| id);
        let strays = link.pointers.iter().filter(|pointer| !laid_out.covers(&pointer.extent()));
        let pending = pinned.chain(strays.map(|pointer| pointer.target)).collect();
        Some(LateUses {
            module,
            link,
            // Without a heap to prove what it is, its objects are state like any other.
            allocator: Allocator::of(module)
                .map(|it| if heap.is_some() { it } else { Allocator { state: Vec::new(), ..it } }),
            sbrk: link.function(SBRK),
            programs_bytes: bookkeeping.complement(),
            laid_out,
            table,
            decoder: Decoder::new(link),
            reach: Reach::without_references(module, calls),
            scanned: 0,
            symbols: FxHashSet::default(),
            pending,
            items: FxHashSet::default(),
            read: Ranges::default(),
            written: Ranges::default(),
            may_use_anything: false,
        })
    }

    /// Whether a run that touched these bytes, its own frames aside, has to stay behind the late steps.
    pub fn conflict_with(&self, read: &Ranges, written: &Ranges, entered: &[FuncId]) -> bool {
        let is_stray = |range: &Range<u64>| !self.laid_out.covers(range);
        let shares_item = |&func: &FuncId| {
            self.module.bodies[func]
                .code
                .iter()
                .flat_map(|&op| self.state_items(op))
                .any(|item| self.items.contains(&item))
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
                self.pending.extend(self.decoder.decode(fragment, None).0.into_iter().chain(others));
            }
        }
        self.reach.add_func(step);
        loop {
            if let Some(symbol) = self.pending.pop() {
                self.scan_symbol(symbol);
            } else if let Some(&func) = self.reach.funcs().get(self.scanned) {
                self.scanned += 1;
                self.scan_func(func);
            } else {
                return;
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
                    None => self.pending.push(symbol),
                }
            }
            match op {
                Op::RefFunc(func) => self.reach.add_func(func),
                Op::CallIndirect(_, table) | Op::ReturnCallIndirect(_, table) => {
                    self.may_use_anything |=
                        self.table.is_none() || self.link.table != Some(table) || module.has_subtyping();
                }
                Op::Call(callee) if own_state.is_none() => self.may_use_anything |= Some(callee) == self.sbrk,
                Op::CallRef(_) | Op::ReturnCallRef(_) => self.may_use_anything = true,
                Op::MemorySize(_) | Op::MemoryGrow(_) => self.may_use_anything |= own_state.is_none(),
                _ => {}
            }
            self.items.extend(self.state_items(op));
        }
    }

    fn load(&mut self, bytes: Range<u64>) {
        self.follow(self.link.pointers_over(&bytes));
        self.read.insert(bytes);
    }

    fn follow<'p>(&mut self, pointers: impl IntoIterator<Item = &'p Pointer>) {
        self.pending.extend(pointers.into_iter().map(|pointer| pointer.target));
    }

    fn scan_symbol(&mut self, symbol: SymbolId) {
        if !self.symbols.insert(symbol) {
            return;
        }
        let kind = &self.link.symbols[symbol].kind;
        if let SymbolKind::Slot(slot) = kind {
            let Some(func) = self.table.as_ref().and_then(|table| Some(table.entries.get(slot)?.func)) else { return };
            self.reach.refer_to(self.module, func);
        }
        let is_read_only = matches!(kind, SymbolKind::Object(object) if object.is_read_only);
        for extent in self.link.extents(symbol) {
            self.follow(self.link.pointers_in(&extent));
            let bytes = if is_read_only { &mut self.read } else { &mut self.written };
            bytes.extend(self.programs_bytes.within(extent));
        }
    }

    /// The state outside memory that `op` uses.
    fn state_items(&self, op: Op) -> Vec<Item> {
        match op {
            Op::GlobalGet(global) | Op::GlobalSet(global)
                if self.module.globals[global].ty.mutable && self.link.stack_pointer != Some(global) =>
            {
                vec![Item::Global(global)]
            }
            Op::CallIndirect(_, table) | Op::ReturnCallIndirect(_, table) if self.table.is_none() => {
                vec![Item::Table(table)]
            }
            Op::MemoryInit(data, _) | Op::DataDrop(data) => vec![Item::Data(data)],
            Op::Opaque(id) => {
                let uses = self.module.opaques[id].uses.iter().copied();
                uses.filter(|item| !matches!(item, Item::Memory(_) | Item::Type(_))).collect()
            }
            _ => Vec::new(),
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
