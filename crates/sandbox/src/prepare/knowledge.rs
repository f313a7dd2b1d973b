//! What the build can know of an instance before any of its code runs.

use super::entries::Entry;
use super::host_bytes::HostBytes;
use super::host_globals;
use crate::cause::Cause;
use crate::options::Options;
use crate::state::pages::Pages;
use crate::state::provenance::Provenance;
use crate::state::value::Value;
use crate::state::{Image, State};
use analysis::calls::{Calls, Reach};
use ir::*;
use std::sync::Arc;

/// The sandbox holds no table with more entries.
pub(crate) const MAX_TABLE_SIZE: u64 = 1 << 20;
/// Nor any segment that ends past this address.
const MAX_ADDRESS: u64 = 1 << 32;

pub(crate) struct Knowledge {
    /// The state after the segments are written, and before the start function.
    pub initial: State,
    /// The memories, tables, globals and element segments whose contents depend on the host or hold GC objects.
    pub unknown: ItemMap<bool>,
    /// The globals that the host can set before it calls an entry.
    pub host_settable: Vec<GlobalId>,
    pub host_bytes: HostBytes,
    /// An imported shared memory, which other instances may be using already.
    pub shared: Option<MemoryId>,
    pub calls: Calls,
    /// Several imported tags may be one tag.
    pub tags_may_alias: bool,
}

impl Knowledge {
    /// What the code alone tells.
    pub fn of_code(module: &Module) -> Knowledge {
        let is_shared = |memory: &Memory| memory.import.is_some() && memory.ty.shared;
        Knowledge {
            initial: State::default(),
            unknown: ItemMap::default(),
            host_settable: Vec::new(),
            host_bytes: HostBytes::default(),
            shared: module.memories.iter().find(|(_, memory)| is_shared(memory)).map(|(id, _)| id),
            calls: Calls::of(module),
            tags_may_alias: module.tags.iter().filter(|(_, tag)| tag.import.is_some()).count() > 1,
        }
    }

    pub fn new(module: &Module, entries: &[Entry], options: &Options) -> Result<Knowledge, Cause> {
        let mut knowledge = Knowledge::of_code(module);
        knowledge.host_settable = host_globals::settable(module, &knowledge.calls, entries);
        knowledge.host_bytes = HostBytes::of(module, entries);
        knowledge.set_globals(module);
        knowledge.set_tables(module)?;
        knowledge.set_memories(module, options)?;
        knowledge.initial.provenance = Provenance::initial(module);
        if let (Some(memory), Some(start)) = (knowledge.shared, module.start) {
            let is_inside = |&flag: &u32| u64::from(flag) + 4 <= module.memories[memory].minimum_size();
            let flag = first_instance_flag(module, start).filter(is_inside).ok_or(Cause::StartOnSharedMemory)? as usize;
            // The first instance finds the word blank, unless a segment has written it.
            let image = &mut knowledge.initial.memories[memory];
            image.write(flag, &image.bytes.read(flag..flag + 4));
        }
        Ok(knowledge)
    }

    /// What the host can run without calling an entry.
    pub fn reach_of_host(&self, module: &Module, entries: &[Entry]) -> Reach<'_> {
        let mut reach = Reach::new(module, &self.calls);
        let is_entry = |name: &String| entries.iter().any(|entry| entry.exports.contains(name));
        for export in &module.exports {
            match export.item {
                Item::Func(func) if !is_entry(&export.name) => reach.add_func(func),
                Item::Table(_) => reach.add_referenced(),
                _ => {}
            }
        }
        if module.tables.iter().any(|(_, table)| table.source.import().is_some()) {
            reach.add_referenced();
        }
        reach
    }

    pub fn evaluate(&self, expr: &ConstExpr) -> Option<Value> {
        Value::of_expr(expr, |global| (!self.unknown[Item::Global(global)]).then(|| self.initial.globals[global]))
    }

    /// Whether reads of `memory` must be checked against what the module has written.
    pub fn tracks(&self, memory: MemoryId) -> bool {
        self.initial.memories[memory].known.is_some()
    }

    fn set_globals(&mut self, module: &Module) {
        self.initial.globals.resize(module.globals.id_limit(), Value::NULL);
        for (id, global) in module.globals.iter() {
            match global.source.own().and_then(|init| self.evaluate(init)) {
                Some(value) => self.initial.globals[id] = value,
                None => self.unknown[Item::Global(id)] = true,
            }
        }
    }

    fn set_tables(&mut self, module: &Module) -> Result<(), Cause> {
        let mut tables = vec![Vec::new(); module.tables.id_limit()];
        for (id, table) in module.tables.iter() {
            let filler =
                table.source.own().and_then(|init| init.as_ref().map_or(Some(Value::NULL), |e| self.evaluate(e)));
            match filler.filter(|_| table.ty.initial <= MAX_TABLE_SIZE) {
                Some(filler) => tables[id] = vec![filler; table.ty.initial as usize],
                None => self.unknown[Item::Table(id)] = true,
            }
        }
        for (id, elem) in module.elems.iter() {
            let items: Option<Vec<_>> = elem.items.iter().map(|item| self.evaluate(item)).collect();
            self.unknown[Item::Elem(id)] = items.is_none();
            let Some((table, offset)) = &elem.active else { continue };
            match (self.evaluate(offset), items) {
                (Some(offset), Some(items)) if !self.unknown[Item::Table(*table)] => {
                    let slots =
                        tables[*table].get_mut(offset.0 as usize..).and_then(|rest| rest.get_mut(..items.len()));
                    slots.ok_or(Cause::SegmentOutOfBounds)?.copy_from_slice(&items);
                }
                _ => self.unknown[Item::Table(*table)] = true,
            }
        }
        self.initial.tables = tables.into_iter().map(Arc::new).collect();
        Ok(())
    }

    fn set_memories(&mut self, module: &Module, options: &Options) -> Result<(), Cause> {
        let may_alias = module.memories.iter().filter(|(_, memory)| memory.import.is_some()).count() > 1;
        self.initial.memories.resize(module.memories.id_limit(), Image::default());
        for (id, memory) in module.memories.iter() {
            let is_imported = memory.import.is_some();
            let known = (is_imported && !may_alias && !options.zero_filled_memory).then(Pages::default);
            self.initial.memories[id] = Image { size: memory.ty.initial, bytes: Pages::default(), known };
            self.unknown[Item::Memory(id)] = is_imported && may_alias;
        }
        for (_, data) in module.datas.iter() {
            let Some((id, offset)) = &data.active else { continue };
            let (memory, offset) = (&module.memories[*id], self.evaluate(offset));
            match offset.map(|offset| (offset.u64(), offset.u64().saturating_add(data.bytes.len() as u64))) {
                Some((_, end)) if end > memory.minimum_size() && memory.import.is_none() => {
                    return Err(Cause::SegmentOutOfBounds);
                }
                Some((start, end)) if end <= memory.minimum_size().min(MAX_ADDRESS) => {
                    self.initial.memories[*id].write(start as usize, &data.bytes)
                }
                _ => self.unknown[Item::Memory(*id)] = true,
            }
        }
        Ok(())
    }
}

/// The address of the word by which a start function like the linker's `__wasm_init_memory` elects the instance that
/// fills a shared memory: it begins by exchanging that word's 0 for 1.
fn first_instance_flag(module: &Module, start: FuncId) -> Option<u32> {
    let mut ops = module.bodies[start].code.iter().copied().filter(|op| !matches!(op, Op::Block(_)));
    let head = [ops.next()?, ops.next()?, ops.next()?, ops.next()?];
    let [Op::Const(_, flag) | Op::Address(_, flag, _), Op::Const(_, 0), Op::Const(_, 1), Op::Opaque(id)] = head else {
        return None;
    };
    let wasmparser::Operator::I32AtomicRmwCmpxchg { memarg } = module.opaques[id].operator() else { return None };
    u32::try_from(flag).ok()?.checked_add(memarg.offset.try_into().ok()?)
}
