//! Gives a text module the sections that `wasm-ld --emit-relocs` would, so that these tests need no compiler.
//!
//! Each data segment is one object, named `$SECTION.SYMBOL`. An `i32.const` or an aligned word of data is an address
//! if it lies in an object, and a function pointer if it is a slot of the one element segment. A global named
//! `$marker.SYMBOL` gives the address of one of the linker's own symbols.

use ir::{ConstExpr, Id, Item, Module};
use wasm_encoder::{CustomSection, Encode, RawSection};
use wasmparser::{Operator, Parser, Payload, RelocationType as Kind};

const CODE: u8 = 10;
const DATA: u8 = 11;

/// The symbols are the functions, then the objects, the markers and the stack pointer.
struct Linker<'a> {
    module: &'a Module,
    entries: Vec<Vec<u8>>,
}

impl Linker<'_> {
    /// Adds a relocation at `offset` if `value` needs one, of the first kind for an address or the second for a slot.
    fn relocate(&mut self, value: u64, offset: usize, kinds: [Kind; 2]) -> bool {
        let module = self.module;
        let object = module.datas.iter().find_map(|(id, data)| {
            let extent = module.data_extent(data).filter(|extent| extent.contains(&value))?;
            Some((kinds[0], module.funcs.id_limit() + id.index(), Some((value - extent.start) as i32)))
        });
        let mut slots = module.elems.iter().flat_map(|(_, elem)| module.elem_extent(elem).unwrap().zip(&elem.items));
        let slot = slots.find_map(|(slot, item)| match item {
            ConstExpr::Func(func) if slot == value => Some((kinds[1], func.index(), None)),
            _ => None,
        });
        let marker = self.markers().position(|(_, address)| address == value);
        let marker = marker.map(|index| (kinds[0], module.funcs.id_limit() + module.datas.id_limit() + index, Some(0)));
        let Some((kind, symbol, addend)) = marker.or(object).or(slot) else { return false };
        let mut entry = vec![kind as u8];
        [offset, symbol].iter().for_each(|number| number.encode(&mut entry));
        addend.iter().for_each(|addend| addend.encode(&mut entry));
        self.entries.push(entry);
        true
    }

    fn markers(&self) -> impl Iterator<Item = (&str, u64)> {
        self.module.globals.iter().filter_map(|(id, global)| {
            let name = self.module.names.get(&Item::Global(id))?.strip_prefix("marker.")?;
            Some((name, global.source.own()?.offset()?))
        })
    }

    fn section(&mut self, name: &'static str, target: u8) -> CustomSection<'static> {
        let entries = std::mem::take(&mut self.entries);
        CustomSection { name: name.into(), data: [vec![target], list(entries)].concat().into() }
    }

    fn code(&mut self, file: &[u8], bodies: &[wasmparser::FunctionBody]) -> Vec<u8> {
        let mut section = vec![bodies.len() as u8];
        for body in bodies {
            let (mut operators, start) = (body.get_operators_reader().unwrap(), section.len());
            section.extend(padded(0));
            section.extend(&file[body.range().start as usize..operators.original_position() as usize]);
            while let Ok((operator, at)) = operators.read_with_offset() {
                let kinds = [Kind::MemoryAddrSleb, Kind::TableIndexSleb];
                match operator {
                    Operator::I32Const { value } if self.relocate(value as u64, section.len() + 1, kinds) => {
                        section.push(file[at as usize]);
                        section.extend(padded(value as usize));
                    }
                    _ => section.extend(&file[at as usize..operators.original_position() as usize]),
                }
            }
            let size = padded(section.len() - start - 5);
            section[start..start + 5].copy_from_slice(&size);
        }
        section
    }

    fn linking(&self) -> CustomSection<'static> {
        let name = |item| self.module.names.get(&item).map_or("", String::as_str);
        let (mut symbols, mut segments) = (wasm_encoder::SymbolTable::new(), Vec::new());
        for &func in self.module.funcs.ids() {
            symbols.function(0, func.0, Some(name(Item::Func(func))));
        }
        for (id, data) in self.module.datas.iter() {
            let (section, symbol) = name(Item::Data(id)).split_once('.').expect("a segment is named SECTION.SYMBOL");
            let definition =
                wasm_encoder::DataSymbolDefinition { index: id.0, offset: 0, size: data.bytes.len() as u32 };
            symbols.data(0, symbol, Some(definition));
            let mut segment = Vec::new();
            format!(".{section}").as_str().encode(&mut segment);
            segments.push([segment, vec![0, 0]].concat());
        }
        for (name, address) in self.markers() {
            let definition = wasm_encoder::DataSymbolDefinition { index: 0, offset: address as u32, size: 0 };
            symbols.data(wasmparser::SymbolFlags::ABSOLUTE.bits(), name, Some(definition));
        }
        symbols.global(0, 0, Some("__stack_pointer"));
        let mut data = vec![2];
        symbols.encode(&mut data);
        data.push(5);
        list(segments).as_slice().encode(&mut data);
        CustomSection { name: "linking".into(), data: data.into() }
    }
}

fn padded(value: usize) -> [u8; 5] {
    [0, 7, 14, 21, 28].map(|shift| (value >> shift) as u8 & 0x7F | if shift < 28 { 0x80 } else { 0 })
}

fn list(entries: Vec<Vec<u8>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    entries.len().encode(&mut bytes);
    [bytes, entries.concat()].concat()
}

/// The module's first global is its stack pointer.
pub fn link(text: &str) -> Vec<u8> {
    let file = wat::parse_str(text).unwrap();
    let module = &ir::read(&file, ir::ReadOptions::default()).unwrap();
    let (mut linker, mut out, mut customs) =
        (Linker { module, entries: Vec::new() }, wasm_encoder::Module::new(), Vec::new());
    let payloads: Vec<_> = Parser::new(0).parse_all(&file).map(Result::unwrap).collect();
    let mut bodies = Vec::new();
    for payload in &payloads {
        bodies.extend(if let Payload::CodeSectionEntry(body) = payload { Some(body.clone()) } else { None });
    }
    for payload in &payloads {
        let Some((id, range)) = payload.as_section() else { continue };
        let mut data = file[range.start as usize..range.end as usize].to_vec();
        if id == CODE {
            data = linker.code(&file, &bodies);
            customs.push(linker.section("reloc.CODE", CODE));
        } else if let Payload::DataSection(segments) = payload {
            for segment in segments.clone().into_iter().map(Result::unwrap) {
                let start = (segment.range.end - range.start) as usize - segment.data.len();
                for (&word, offset) in segment.data.as_chunks().0.iter().zip((start..).step_by(4)) {
                    linker.relocate(
                        u32::from_le_bytes(word).into(),
                        offset,
                        [Kind::MemoryAddrI32, Kind::TableIndexI32],
                    );
                }
            }
            customs.push(linker.section("reloc.DATA", DATA));
        }
        out.section(&RawSection { id, data: &data });
    }
    for custom in [linker.linking()].iter().chain(&customs) {
        out.section(custom);
    }
    out.finish()
}
