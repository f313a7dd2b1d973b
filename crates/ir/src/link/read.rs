//! Reads the `linking` and `reloc.*` sections, and believes them only if they describe this very module.

use super::conventions;
use super::facts::*;
use super::relocate::{self, Relocation};
use super::symbols::{Grain, SymbolTable};
use crate::module::{Custom, Module};
use std::ops::Range;
use wasmparser::{BinaryReader, Payload, RelocSectionReader};

/// Where the parts of the file are that relocations count from.
#[derive(Default)]
pub(crate) struct Sections {
    code: Range<usize>,
    data: Range<usize>,
    /// Where the bytes of each data segment are.
    segments: Vec<Range<usize>>,
}

impl Sections {
    pub(crate) fn note(&mut self, payload: &Payload) {
        let in_file = |range: &Range<u64>| range.start as usize..range.end as usize;
        match payload {
            Payload::CodeSectionStart { .. } => {
                self.code = payload.as_section().map_or(0..0, |(_, range)| in_file(&range))
            }
            Payload::DataSection(datas) => {
                self.data = in_file(&datas.range());
                let bytes = |data: wasmparser::Data| data.range.end as usize - data.data.len()..data.range.end as usize;
                self.segments = datas.clone().into_iter().flatten().map(bytes).collect();
            }
            _ => {}
        }
    }
}

/// A compiler's output imports the memory that the linker will make, and `wasm-ld -r` exports nothing.
pub(crate) fn is_object_file(module: &Module) -> bool {
    let mut memories = module.memories.iter().filter_map(|(_, memory)| memory.import.as_ref());
    let has_no_entry = module.exports.is_empty() && module.start.is_none();
    module.custom("linking").is_some() && (has_no_entry || memories.any(|import| import.name == "__linear_memory"))
}

/// Takes the linker's sections out of a module that was read with origins, and makes its addresses symbolic.
pub(crate) fn attach(module: &mut Module, file: &[u8], sections: &Sections) -> Result<(), Unusable> {
    let is_the_linkers = |custom: &mut Custom| custom.name == "linking" || custom.name.starts_with("reloc.");
    let customs: Vec<_> = module.customs.extract_if(.., is_the_linkers).collect();
    let custom = |name: &str| customs.iter().find(|custom| custom.name == name).map(|custom| &custom.bytes[..]);
    let Some(linking) = custom("linking") else {
        return if customs.is_empty() { Ok(()) } else { Err(Unusable::Partial("there is no symbol table")) };
    };
    if module.custom("dylink.0").or(module.custom("dylink")).is_some() {
        return Err(Unusable::Relocatable);
    }
    let in_code = relocations(custom("reloc.CODE"), file, &sections.code)?;
    let in_data = relocations(custom("reloc.DATA"), file, &sections.data)?;

    let mut table = SymbolTable::read(linking, module, Grain::Objects)?;
    if names_end_of_data(module, &table, &in_code, &in_data)
        || in_code.iter().any(|it| it.misses_its_thread_local(&table))
    {
        table = SymbolTable::read(linking, module, Grain::Whole)?;
    }
    let changes = relocate::code(module, &mut table, file, &in_code)?;
    relocate::data(&mut table, &sections.segments, &in_data)?;
    module.link = Some(table.finish(module, !in_data.is_empty())?);
    for (func, at, change) in changes {
        module.bodies[func].code[at] = change.into_op(module);
    }
    Ok(())
}

fn names_end_of_data(module: &Module, table: &SymbolTable, in_code: &[Relocation], in_data: &[Relocation]) -> bool {
    let functions = table.link.functions.iter();
    let harmless: Vec<_> =
        functions.filter(|(name, func)| conventions::measures_stack(name) && module.is_defined(*func)).collect();
    let is_harmless = |relocation: &Relocation| {
        harmless.iter().any(|(_, func)| {
            let code = &module.bodies[*func].code;
            let origins = code.origin(0).zip(code.origin(code.len().saturating_sub(1)));
            origins.is_some_and(|(first, last)| (first as usize..last as usize).contains(&relocation.position))
        })
    };
    in_data.iter().any(|it| it.names_end_of_data(table))
        || in_code.iter().any(|it| it.names_end_of_data(table) && !is_harmless(it))
}

/// The entries of a `reloc.*` section, in the order of the file.
fn relocations(custom: Option<&[u8]>, file: &[u8], section: &Range<usize>) -> Result<Vec<Relocation>, Unusable> {
    let Some(bytes) = custom else { return Ok(Vec::new()) };
    let entries = RelocSectionReader::new(BinaryReader::new(bytes, 0))?.entries().into_iter();
    let mut all = entries.map(|entry| Relocation::new(entry?, file, section)).collect::<Result<Vec<_>, _>>()?;
    all.sort_by_key(|relocation| relocation.position);
    Ok(all)
}
