//! Turns the linker's symbol table into objects and slots.

use super::conventions::{self, Marker};
use super::copied::copied_segments;
use super::facts::*;
use super::objects::{self, Group, Member};
use crate::const_expr::ConstExpr;
use crate::ids::{DataId, FuncId, GlobalId, Id, SymbolId};
use crate::module::{Data, Module};
use rustc_hash::FxHashMap;
use wasmparser::{BinaryReader, Linking, LinkingSectionReader, SymbolFlags, SymbolInfo};

/// What a relocation can name.
#[derive(Clone, Copy)]
pub(super) enum Entry<'a> {
    Func(u32, &'a str),
    /// The address is unknown for data that the module copies to more than one place.
    Data(Option<SymbolId>, Option<u64>),
    /// An end of all static data, from which a program may walk over every object.
    DataBound,
    Other,
}

pub(super) struct SymbolTable<'a> {
    pub link: Link,
    entries: Vec<Entry<'a>>,
    /// The function and the symbol of each slot that the table starts with.
    slots: FxHashMap<u64, (FuncId, Option<SymbolId>)>,
    /// Whether a relocation names the symbol.
    mentioned: Vec<bool>,
    /// The slot that position-independent code counts from.
    pub first_slot: u64,
    /// The address of each data segment, if it has one.
    pub bases: Vec<Option<u64>>,
    /// What code adds the offset of a thread-local to, if that never changes.
    pub fixed_tls_base: Option<u64>,
    /// Whether the data is divided into objects.
    grain: Grain,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grain {
    Objects,
    /// For a program that names an end of its data, as a conservative collector does, or strays from its objects.
    Whole,
}

impl<'a> SymbolTable<'a> {
    pub fn read(linking: &'a [u8], module: &Module, grain: Grain) -> Result<Self, Unusable> {
        let (mut infos, mut sections) = (Vec::new(), Vec::new());
        for subsection in LinkingSectionReader::new(BinaryReader::new(linking, 0))? {
            match subsection? {
                Linking::SymbolTable(map) => infos = map.into_iter().collect::<Result<_, _>>()?,
                Linking::SegmentInfo(map) => {
                    sections = map.into_iter().map(|segment| Ok(segment?.name)).collect::<wasmparser::Result<_>>()?
                }
                _ => {}
            }
        }
        if sections.len() != module.datas.id_limit() {
            return Err(Unusable::Stale("the data segments are not those that the linker wrote"));
        }
        let heap = Symbol { name: "[heap and stack]".into(), kind: SymbolKind::Heap, pin: None };
        let link = Link { symbols: vec![heap], ..Link::default() };
        let entries = vec![Entry::Other; infos.len()];
        let mut table = SymbolTable {
            link,
            entries,
            slots: FxHashMap::default(),
            mentioned: vec![true],
            first_slot: 0,
            bases: bases(module)?,
            fixed_tls_base: None,
            grain,
        };
        table.read_slots(module)?;
        table.read_data(&infos, &sections, module)?;
        table.read_names(&infos, module)?;
        Ok(table)
    }

    fn add(&mut self, name: &str, kind: SymbolKind, pin: Option<Pin>) -> SymbolId {
        self.link.symbols.push(Symbol { name: name.into(), kind, pin });
        self.mentioned.push(pin.is_some());
        SymbolId::new(self.link.symbols.len() - 1)
    }

    fn read_slots(&mut self, module: &Module) -> Result<(), Unusable> {
        for (_, elem) in module.elems.iter() {
            let Some((table, offset)) = &elem.active else { continue };
            let first = offset.offset().ok_or(Unusable::Relocatable)?;
            if self.link.table.replace(*table).is_some() {
                return Err(Unusable::Stale("the element segments are not those that the linker wrote"));
            }
            self.first_slot = first;
            for (index, item) in elem.items.iter().enumerate() {
                if let ConstExpr::Func(func) = *item {
                    self.slots.insert(first.wrapping_add(index as u64), (func, None));
                }
            }
        }
        Ok(())
    }

    fn read_names(&mut self, infos: &[SymbolInfo<'a>], module: &Module) -> Result<(), Unusable> {
        for (position, info) in infos.iter().enumerate() {
            match *info {
                SymbolInfo::Func { index, name, .. } => {
                    self.entries[position] = Entry::Func(index, name.unwrap_or_default());
                    if let Some(name) = name.filter(|_| module.funcs.get(FuncId(index)).is_some()) {
                        self.link.functions.push((name.into(), FuncId(index)));
                    }
                }
                SymbolInfo::Global { index, name: Some(conventions::STACK_POINTER), .. } => {
                    module.globals.get(GlobalId(index)).ok_or(Unusable::Stale("a symbol names a missing global"))?;
                    self.link.stack_pointer = Some(GlobalId(index));
                }
                SymbolInfo::Global { index, name: Some(conventions::TLS_BASE), .. } => {
                    let global = module.globals.get(GlobalId(index)).filter(|global| !global.ty.mutable);
                    self.fixed_tls_base = global.and_then(|global| global.source.own()?.offset());
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_data(&mut self, infos: &[SymbolInfo], sections: &[&str], module: &Module) -> Result<(), Unusable> {
        let mut by_segment: Vec<Vec<Member>> = sections.iter().map(|_| Vec::new()).collect();
        let mut markers = Vec::new();
        for (position, info) in infos.iter().enumerate() {
            let SymbolInfo::Data { flags, name, symbol } = *info else { continue };
            self.entries[position] = Entry::Data(None, None);
            let Some(at) = symbol else { continue };
            if flags.contains(SymbolFlags::ABSOLUTE)
                || (at.index, at.size) == (0, 0) && conventions::may_be_linkers(name)
            {
                markers.push((position, Marker::named(name)));
                continue;
            }
            let members = by_segment.get_mut(at.index as usize);
            let extent = u64::from(at.offset)..u64::from(at.offset) + u64::from(at.size);
            let is_retained = flags.intersects(SymbolFlags::NO_STRIP | SymbolFlags::EXPORTED);
            let member = Member { position, name, extent, is_retained };
            members.ok_or(Unusable::Stale("a symbol names a missing segment"))?.push(member);
        }

        let whole = (self.grain == Grain::Whole).then(|| self.add_whole(module));
        let mut named_sections = FxHashMap::default();
        for ((&section, members), (id, data)) in sections.iter().zip(by_segment).zip(module.datas.iter()) {
            if members.iter().any(|member| member.extent.end > data.bytes.len() as u64) {
                return Err(Unusable::Stale("a symbol lies outside its segment"));
            }
            let Some(base) = self.bases[id] else { continue };
            for group in objects::divide(section, &data.bytes, members) {
                let symbol = whole.unwrap_or_else(|| self.add_group(&group, base, conventions::is_read_only(section)));
                for member in group.members {
                    self.entries[member.position] = Entry::Data(Some(symbol), Some(base + member.extent.start));
                }
                named_sections.insert(section, symbol);
            }
        }

        for (position, marker) in markers {
            self.entries[position] = match marker {
                Marker::Number => Entry::Data(None, None),
                Marker::Heap => Entry::Data(Some(Link::heap()), None),
                // A passive section has no object, and belongs to the heap.
                Marker::Section(name) => Entry::Data(named_sections.get(name).copied().or(Some(Link::heap())), None),
                Marker::Data => whole.map_or(Entry::DataBound, |whole| Entry::Data(Some(whole), None)),
            };
        }
        Ok(())
    }

    fn add_group(&mut self, group: &Group, base: u64, is_read_only: bool) -> SymbolId {
        let extent = base + group.extent.start..base + group.extent.end;
        self.add(group.name, SymbolKind::Object(Object { extent, is_read_only }), group.pin)
    }

    fn add_whole(&mut self, module: &Module) -> SymbolId {
        let extent_of = |(id, data): (DataId, &Data)| self.bases[id].map(|base| base..base + data.bytes.len() as u64);
        let extents = || module.datas.iter().filter_map(extent_of);
        let extent = extents().map(|it| it.start).min().unwrap_or(0)..extents().map(|it| it.end).max().unwrap_or(0);
        self.link.pin(Link::heap(), Pin::Retained);
        self.add("[all data]", SymbolKind::Object(Object { extent, is_read_only: false }), Some(Pin::Retained))
    }

    /// Unlike [`SymbolTable::entry`], this does not count as a mention.
    pub fn peek(&self, index: u32) -> Option<Entry<'a>> {
        self.entries.get(index as usize).copied()
    }

    pub fn entry(&mut self, index: u32) -> Result<Entry<'a>, Unusable> {
        let entry = match self.entries.get(index as usize) {
            None => return Err(Unusable::Stale("a relocation names a missing symbol")),
            Some(Entry::DataBound) => Entry::Data(Some(Link::heap()), None),
            Some(&entry) => entry,
        };
        if let Entry::Data(Some(symbol), _) = entry {
            self.mentioned[symbol] = true;
        }
        Ok(entry)
    }

    /// The symbol of the slot that a pointer to the function holds. That of an undefined weak function holds none.
    pub fn slot(&mut self, slot: u64, func: u32, name: &str) -> Result<Option<SymbolId>, Unusable> {
        match self.slots.get(&slot) {
            None if slot == 0 => Ok(None),
            Some(&(held, Some(symbol))) if held.0 == func => Ok(Some(symbol)),
            Some(&(held, None)) if held.0 == func => {
                let symbol = self.add(name, SymbolKind::Slot(slot), None);
                self.mentioned[symbol] = true;
                self.slots.insert(slot, (held, Some(symbol)));
                Ok(Some(symbol))
            }
            _ => Err(Unusable::Stale("a function is not in the table slot that a relocation gives it")),
        }
    }

    pub fn finish(mut self, module: &Module, has_data_relocations: bool) -> Result<Link, Unusable> {
        let mut unexplained = Vec::from_iter(self.slots.iter().filter(|(_, at)| at.1.is_none()).map(|(&slot, _)| slot));
        unexplained.sort_unstable();
        for slot in unexplained {
            let symbol = self.add("", SymbolKind::Slot(slot), Some(Pin::Retained));
            self.mentioned[symbol] = false;
        }
        if !has_data_relocations {
            self.guess_data_relocations(module)?;
        }
        self.link.pin_exports(module);
        Ok(self.link)
    }

    /// A module without `reloc.DATA` has no pointer in its data, or has lost the section. So a word that looks like
    /// one keeps its target. If no relocation names that target, nothing else explains why the linker kept it.
    fn guess_data_relocations(&mut self, module: &Module) -> Result<(), Unusable> {
        let words = module.datas.iter().flat_map(|(_, data)| data.bytes.as_chunks().0);
        let mut words: Vec<u64> =
            words.map(|&word| u32::from_le_bytes(word).into()).filter(|&word| word != 0).collect();
        words.sort_unstable();
        for (symbol, &is_mentioned) in self.link.symbols.iter_mut().zip(&self.mentioned) {
            let values = match &symbol.kind {
                SymbolKind::Object(object) => object.extent.clone(),
                SymbolKind::Slot(slot) => *slot..slot + 1,
                SymbolKind::Heap => continue,
            };
            match words.get(words.partition_point(|&word| word < values.start)) {
                Some(&word) if word == values.start && !is_mentioned => {
                    return Err(Unusable::Partial("an address in the data has no relocation"));
                }
                Some(word) if values.contains(word) => symbol.pin = symbol.pin.or(Some(Pin::Retained)),
                _ => {}
            }
        }
        Ok(())
    }
}

fn bases(module: &Module) -> Result<Vec<Option<u64>>, Unusable> {
    let mut bases: Vec<_> = module.datas.iter().map(|(_, data)| base_of(data)).collect::<Result<_, _>>()?;
    for (data, address) in copied_segments(module) {
        bases[data] = Some(address).filter(|address| address.checked_add(1 << 32).is_some());
    }
    Ok(bases)
}

/// Where an active segment goes.
fn base_of(data: &Data) -> Result<Option<u64>, Unusable> {
    let Some((memory, offset)) = &data.active else { return Ok(None) };
    let base = offset.offset().ok_or(Unusable::Relocatable)?;
    if *memory != Link::MEMORY || base.checked_add(data.bytes.len() as u64).is_none() {
        return Err(Unusable::Stale("the data segments are not those that the linker wrote"));
    }
    Ok(Some(base))
}
