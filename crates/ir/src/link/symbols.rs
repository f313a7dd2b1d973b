//! Turns the linker's symbol table into objects and slots.

use super::*;
use rustc_hash::FxHashMap;
use wasmparser::{BinaryReader, DefinedDataSymbol, Linking, LinkingSectionReader, SymbolFlags, SymbolInfo};

/// The sections that the linker fills with independent objects. Programs iterate over any other, so it is one object.
const DIVISIBLE_SECTIONS: [&str; 3] = [".rodata", ".data", ".bss"];

/// The linker's symbols that are the address of nothing.
const MERE_NUMBERS: [&str; 3] = ["__dso_handle", "__memory_base", "__table_base"];

/// What a relocation can name.
#[derive(Clone, Copy)]
pub(super) enum Entry<'a> {
    Func(u32, &'a str),
    /// The address is unknown for data that the module copies into memory itself.
    Data(Option<SymbolId>, Option<u64>),
    Other,
}

pub(super) struct SymbolTable<'a> {
    pub link: Link,
    entries: Vec<Entry<'a>>,
    /// The function and the symbol of each slot that the table starts with.
    slots: FxHashMap<u64, (FuncId, Option<SymbolId>)>,
    /// Whether a relocation names the symbol.
    mentioned: Vec<bool>,
}

impl<'a> SymbolTable<'a> {
    pub fn read(linking: &'a [u8], module: &Module) -> Result<Self, Unusable> {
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
        let link = Link { symbols: vec![heap], pointers: vec![], functions: vec![], stack_pointer: None, table: None };
        let entries = vec![Entry::Other; infos.len()];
        let mut table = SymbolTable { link, entries, slots: FxHashMap::default(), mentioned: vec![true] };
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
                SymbolInfo::Global { index, name: Some("__stack_pointer"), .. } => {
                    module.globals.get(GlobalId(index)).ok_or(Unusable::Stale("a symbol names a missing global"))?;
                    self.link.stack_pointer = Some(GlobalId(index));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_data(&mut self, infos: &[SymbolInfo], sections: &[&str], module: &Module) -> Result<(), Unusable> {
        let mut by_segment = vec![Vec::new(); sections.len()];
        for (position, info) in infos.iter().enumerate() {
            let SymbolInfo::Data { flags, name, symbol } = *info else { continue };
            self.entries[position] = match symbol {
                None => Entry::Data(None, None),
                Some(_) if MERE_NUMBERS.contains(&name) => Entry::Data(None, None),
                Some(at)
                    if flags.contains(SymbolFlags::ABSOLUTE) || (at.index, at.size) == (0, 0) && is_linkers(name) =>
                {
                    Entry::Data(Some(Link::heap()), None)
                }
                Some(at) => {
                    let members = by_segment.get_mut(at.index as usize);
                    members
                        .ok_or(Unusable::Stale("a symbol names a missing segment"))?
                        .push((at, position, name, flags));
                    continue;
                }
            };
        }
        for ((section, members), (_, data)) in sections.iter().zip(by_segment).zip(module.datas.iter()) {
            self.read_segment(section, members, data)?;
        }
        Ok(())
    }

    fn read_segment(&mut self, section: &str, mut members: Vec<Member>, data: &Data) -> Result<(), Unusable> {
        let end_of = |at: &DefinedDataSymbol| u64::from(at.offset) + u64::from(at.size);
        if members.iter().any(|(at, ..)| end_of(at) > data.bytes.len() as u64) {
            return Err(Unusable::Stale("a symbol lies outside its segment"));
        }
        let Some((memory, offset)) = &data.active else {
            members.iter().for_each(|&(_, position, ..)| self.entries[position] = Entry::Data(None, None));
            return Ok(());
        };
        let base = offset.offset().ok_or(Unusable::Relocatable)?;
        if *memory != Link::MEMORY || base.checked_add(data.bytes.len() as u64).is_none() {
            return Err(Unusable::Stale("the data segments are not those that the linker wrote"));
        }
        // With --no-merge-data-segments, each has its object's name after a second dot.
        let is_in =
            |kind: &str| section.strip_prefix(kind).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let is_read_only = is_in(".rodata");
        let object = |within: Range<u64>| {
            SymbolKind::Object(Object { extent: base + within.start..base + within.end, is_read_only })
        };
        let mut last = None;
        if !DIVISIBLE_SECTIONS.into_iter().any(is_in) {
            last = Some(self.add(section, object(0..data.bytes.len() as u64), Some(Pin::Retained)));
        }
        members.sort_by_key(|&(at, ..)| (at.offset, std::cmp::Reverse(at.size)));
        let mut covered = if last.is_some() { u64::MAX } else { 0 };
        let mut extents = Vec::new();
        for (at, position, name, flags) in members {
            let within = u64::from(at.offset)..end_of(&at);
            // A write through an alias changes the whole, so aliases are one object.
            let is_alias = within.start < covered && (!is_read_only || extents.last() == Some(&within));
            let symbol = last.filter(|_| is_alias).unwrap_or_else(|| self.add(name, object(within.clone()), None));
            if let SymbolKind::Object(Object { extent, .. }) = &mut self.link.symbols[symbol].kind {
                extent.end = extent.end.max(base + within.end);
            }
            if flags.intersects(SymbolFlags::NO_STRIP | SymbolFlags::EXPORTED) {
                self.link.pin(symbol, Pin::Retained);
            }
            self.entries[position] = Entry::Data(Some(symbol), Some(base + within.start));
            (last, covered) = (Some(symbol), covered.max(within.end));
            extents.push(within);
        }
        if covered != u64::MAX {
            // Assembly may define data without a size.
            for gap in complement(extents) {
                let gap = gap.start..gap.end.min(data.bytes.len() as u64);
                if data.bytes[gap.start as usize..gap.end as usize].iter().any(|&byte| byte != 0) {
                    self.add(section, object(gap), Some(Pin::Retained));
                }
            }
        }
        Ok(())
    }

    pub fn entry(&mut self, index: u32) -> Result<Entry<'a>, Unusable> {
        let entry = *self.entries.get(index as usize).ok_or(Unusable::Stale("a relocation names a missing symbol"))?;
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
                self.slots.insert(slot, (held, Some(symbol)));
                Ok(Some(symbol))
            }
            _ => Err(Unusable::Stale("a function is not in the table slot that a relocation gives it")),
        }
    }

    /// The slot that position-independent code counts from.
    pub fn first_slot(&self) -> u64 {
        self.slots.keys().copied().min().unwrap_or(0)
    }

    pub fn finish(mut self, module: &Module, has_data_relocations: bool) -> Result<Link, Unusable> {
        if self.slots.values().any(|(_, symbol)| symbol.is_none()) {
            return Err(Unusable::Partial("a table slot has no relocation"));
        }
        if !has_data_relocations {
            self.guess_data_relocations(module)?;
        }
        for export in &module.exports {
            let Item::Global(global) = export.item else { continue };
            let Some(address) = module.globals[global].source.own().and_then(ConstExpr::offset) else { continue };
            let mut holders: Vec<_> =
                self.link.objects().filter(|(_, at)| at.extent.contains(&address)).map(|(id, _)| id).collect();
            if holders.is_empty() {
                holders.push(Link::heap());
            }
            holders.into_iter().for_each(|symbol| self.link.pin(symbol, Pin::Exported));
        }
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
                Some(&word) if word == values.start && !is_mentioned && symbol.pin.is_none() => {
                    return Err(Unusable::Partial("an address in the data has no relocation"));
                }
                Some(word) if values.contains(word) => symbol.pin = symbol.pin.or(Some(Pin::Retained)),
                _ => {}
            }
        }
        Ok(())
    }
}

/// A data symbol, with its position in the symbol table.
type Member<'a> = (DefinedDataSymbol, usize, &'a str, SymbolFlags);

/// Before LLVM 18, the linker's own symbols are not flagged as absolute, and claim to be at the start of the data.
fn is_linkers(name: &str) -> bool {
    name.starts_with("__")
}
