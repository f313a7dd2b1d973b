//! Shows that what an initializer touched at build time is what it would find whenever it ran, and that no other code
//! would notice it any sooner.
//!
//! Each object that it touched must be out of use until the static is forced, or else be read only where it never
//! changes. A heap block that it did not allocate is out of use if the static that did is.

use super::forcing::Touched;
use super::probe::Bench;
use super::reason::Reason;
use crate::bake::scrub::find_heap;
use crate::state::State;
use crate::trial::Trial;
use analysis::lazy::{EarlyUse, Unforced};
use analysis::points_to::never_written;
use ir::link::{Link, Ranges};
use ir::*;
use std::collections::BTreeSet;
use std::ops::Range;
use toolchains::allocator::Allocator;
use toolchains::lazy::is_hash_seed;

/// String functions read whole words, which may end in the padding between two objects.
const MAX_PADDING: u64 = 16;
/// Each search for constant bytes reads the whole module.
const MAX_SEARCHES: usize = 8;
/// Statics that may never be forced get this much memory together, and no more than a sixteenth of a bounded one.
const MAX_HEAP: u64 = 64 << 20;

/// What one forced static has added to the state.
pub(super) struct Holding {
    pub guard: SymbolId,
    /// The objects that it wrote.
    pub objects: Vec<SymbolId>,
    pub blocks: Ranges,
    /// The guards of the statics whose objects or blocks it used.
    pub needs: BTreeSet<SymbolId>,
    pub touched: Touched,
}

pub(super) struct Judge<'a> {
    module: &'a Module,
    link: &'a Link,
    bench: &'a Bench,
    allocator: Option<&'a Allocator>,
    /// The objects that may change, by address.
    writable: Vec<(Range<u64>, SymbolId)>,
    /// The memory that belongs to no object, without padding.
    gaps: Ranges,
    /// The heap blocks that are in use.
    blocks: Ranges,
    /// Bytes that are known never to change.
    constant: Ranges,
    /// Whether a static has been forced since the last search, which may make more bytes constant.
    is_constant_stale: bool,
    searches_left: usize,
    /// In the order of forcing.
    pub holdings: Vec<Holding>,
}

impl<'a> Judge<'a> {
    pub fn new(
        module: &'a Module,
        bench: &'a Bench,
        allocator: Option<&'a Allocator>,
        unspecified: &[SymbolId],
        initial: &State,
    ) -> Judge<'a> {
        let link = module.link.as_ref().expect("statics are found by link facts");
        let writable = link.objects().filter(|(id, object)| !object.is_read_only && !unspecified.contains(id));
        let mut writable: Vec<_> = writable.map(|(id, object)| (object.extent.clone(), id)).collect();
        writable.sort_unstable_by_key(|(extent, _)| extent.start);
        let objects: Ranges = link.objects().map(|(_, object)| object.extent.clone()).collect();
        let gaps = objects.complement().iter().filter(|gap| gap.end - gap.start >= MAX_PADDING).collect();
        // Whatever start-up left in a heap that cannot be walked is in use.
        let blocks = match find_heap(module, initial) {
            Some(heap) => heap.blocks.into_iter().collect(),
            None => {
                let runs = initial.memories[Link::MEMORY].bytes.nonzero_runs(0).into_iter();
                let heap_start = bench.stack.end.max(objects.iter().next_back().map_or(0, |last| last.end));
                let is_blank = runs.last().is_none_or(|run| run.end as u64 <= heap_start);
                (!is_blank).then_some(heap_start..u64::MAX).into_iter().collect()
            }
        };
        let (constant, holdings) = Default::default();
        Judge {
            module,
            link,
            bench,
            allocator,
            writable,
            gaps,
            blocks,
            constant,
            is_constant_stale: true,
            searches_left: MAX_SEARCHES,
            holdings,
        }
    }

    /// The trial holds the forced state. If the static is independent, it becomes the last of the holdings.
    pub fn admit(
        &mut self,
        guard: SymbolId,
        unforced: &mut Unforced,
        touched: &Touched,
        blocks: Ranges,
        trial: &Trial,
        before: &State,
    ) -> Result<(), Reason> {
        let (objects, state) = (self.objects_in(&touched.written), trial.state());
        for &object in &objects {
            unforced.early_use(object).map_or(Ok(()), |early| Err(Reason::Writes(object, early)))?;
        }

        // What has to be constant, each with the reason for the case that it is not.
        let mut shared = Vec::new();
        let read = self.objects_in(&touched.read);
        for &object in read.iter().filter(|&&object| unforced.early_use(object).is_some()) {
            shared.extend(self.link.extents(object).into_iter().map(|extent| (extent, Reason::Reads(object))));
        }
        let is_used = |holding: &&Holding| holding.objects.iter().any(|it| read.contains(it) || objects.contains(it));
        let mut needs: BTreeSet<_> = self.holdings.iter().filter(is_used).map(|holding| holding.guard).collect();
        for block in self.blocks.iter() {
            let is_changed = touched.written.overlaps(&block) || !blocks.covers(&block);
            if !is_changed && !touched.read.overlaps(&block) {
                continue;
            }
            let owner = self.holdings.iter().find(|holding| holding.blocks.overlaps(&block));
            needs.extend(owner.map(|owner| owner.guard));
            let reason = Reason::UsesHeapOf(owner.map(|owner| owner.guard));
            match owner {
                Some(owner) if owner.objects.iter().all(|&object| unforced.early_use(object).is_none()) => {}
                _ if is_changed => return Err(reason),
                _ => shared.push((block, reason)),
            }
        }
        self.check_constant(shared, &touched.read, trial, before)?;

        let mut own_blocks = blocks.clone();
        self.blocks.iter().for_each(|block| own_blocks.remove(block));
        self.check_room(&own_blocks, &state)?;
        (self.blocks, self.is_constant_stale) = (blocks, true);
        self.holdings.push(Holding { guard, objects, blocks: own_blocks, needs, touched: touched.clone() });
        Ok(())
    }

    /// A memory never shrinks, so it counts as far as it has grown.
    fn check_room(&self, new_blocks: &Ranges, state: &State) -> Result<(), Reason> {
        let memory = &self.module.memories[Link::MEMORY];
        let share = memory.ty.maximum.map_or(u64::MAX, |pages| pages.saturating_mul(memory.page_size()) / 16);
        let blocks = self.holdings.iter().map(|holding| &holding.blocks).chain([new_blocks]).flat_map(Ranges::iter);
        let held: u64 = blocks.map(|block| block.end - block.start).sum();
        let grown = (state.memories[Link::MEMORY].size - memory.ty.initial) * memory.page_size();
        if held > share || held.max(grown) > MAX_HEAP { Err(Reason::TooLarge) } else { Ok(()) }
    }

    /// A function that ran may name no state outside memory. Only the allocator may know how memory is laid out.
    fn check_code(&self, func: FuncId) -> Result<(), Reason> {
        let (module, bench) = (&self.bench.module, self.bench);
        let is_allocator = self.allocator.is_some_and(|allocator| allocator.funcs.contains(&func));
        for &op in module.bodies[func].code.iter() {
            let state = match op {
                Op::GlobalGet(global) | Op::GlobalSet(global) => {
                    let is_ours = bench.stack_pointer == Some(global) || bench.outputs.contains(&global);
                    (module.globals[global].ty.mutable && !is_ours).then_some(Item::Global(global))
                }
                Op::CallIndirect(_, table) | Op::ReturnCallIndirect(_, table) => {
                    (self.link.table != Some(table)).then_some(Item::Table(table))
                }
                Op::MemoryInit(data, _) | Op::DataDrop(data) => Some(Item::Data(data)),
                Op::Opaque(id) => module.opaques[id].uses.iter().copied().find(|&it| it != Item::Memory(Link::MEMORY)),
                _ => None,
            };
            state.map_or(Ok(()), |item| Err(Reason::UsesItem(item)))?;
            let knows_layout =
                matches!(op, Op::MemorySize(_) | Op::MemoryGrow(_)) || module.symbol_of(op) == Some(Link::heap());
            if knows_layout && !is_allocator {
                return Err(Reason::UsesLayout);
            }
        }
        Ok(())
    }

    /// The objects that the run wrote, unless it took the seed of a `HashMap`, which is made from a stack address.
    pub fn written_without_seed(&self, touched: &Touched) -> Option<Ranges> {
        let mut written = self.link.objects().filter(|(_, object)| touched.written.overlaps(&object.extent));
        let extents = self.writable.iter().map(|(extent, _)| extent.clone()).filter(|it| touched.written.overlaps(it));
        written.all(|(id, _)| !is_hash_seed(&self.link.symbols[id].name)).then(|| extents.collect())
    }

    /// The objects that may change, of which `bytes` holds a part.
    fn objects_in(&self, bytes: &Ranges) -> Vec<SymbolId> {
        self.writable.iter().filter(|(extent, _)| bytes.overlaps(extent)).map(|&(_, id)| id).collect()
    }

    /// The blocks that are in use in `state`. All that the run touched outside objects must be the allocator's.
    pub fn blocks_after(&self, touched: &Touched, state: &State) -> Result<Ranges, Reason> {
        touched.entered.iter().try_for_each(|&func| self.check_code(func))?;
        let mut constants = self.link.objects().filter(|(_, object)| object.is_read_only);
        if let Some((id, _)) = constants.find(|(_, object)| touched.written.overlaps(&object.extent)) {
            return Err(Reason::Writes(id, EarlyUse::Anywhere));
        }
        let all = touched.read.iter().chain(touched.written.iter());
        let outside: Vec<_> = all.flat_map(|bytes| self.gaps.within(bytes)).collect();
        let allocates = self.allocator.is_some_and(|it| touched.entered.iter().any(|func| it.funcs.contains(func)));
        if outside.is_empty() && !allocates {
            return Ok(self.blocks.clone());
        }
        let heap = self.allocator.and_then(|_| find_heap(self.module, state)).ok_or(Reason::UsesLayout)?;
        let segments: Ranges = heap.segments.into_iter().collect();
        // The last word of a string may reach past the last object.
        let is_padding = |bytes: &Range<u64>| {
            bytes.end - bytes.start < 8
                && !self.gaps.covers(&(bytes.start.saturating_sub(1)..bytes.end))
                && !touched.written.overlaps(bytes)
        };
        match outside.iter().all(|bytes| segments.covers(bytes) || is_padding(bytes)) {
            true => Ok(heap.blocks.into_iter().collect()),
            false => Err(Reason::UsesLayout),
        }
    }

    /// Checks that no code ever writes what was `read` of the `shared` memory, from the state `before` on.
    fn check_constant(
        &mut self,
        mut shared: Vec<(Range<u64>, Reason)>,
        read: &Ranges,
        trial: &Trial,
        before: &State,
    ) -> Result<(), Reason> {
        let may_change =
            |extent: &Range<u64>, constant: &Ranges| read.within(extent.clone()).any(|bytes| !constant.covers(&bytes));
        shared.retain(|(extent, _)| may_change(extent, &self.constant));
        if !shared.is_empty() && self.is_constant_stale && self.searches_left > 0 {
            let mut baked = self.module.clone();
            trial.bake(before, &mut baked);
            self.constant = never_written(&baked);
            (self.is_constant_stale, self.searches_left) = (false, self.searches_left - 1);
            shared.retain(|(extent, _)| may_change(extent, &self.constant));
        }
        shared.into_iter().next().map_or(Ok(()), |(_, reason)| Err(reason))
    }
}
