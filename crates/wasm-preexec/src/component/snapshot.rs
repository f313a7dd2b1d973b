//! Takes a component's init function as a snapshot of the core module behind it, as `wasmtime wizer` does.

use super::start_up::StartUp;
use crate::{Error, Options};
use toolchains::entries::WIZER;
use wasm_encoder::reencode::{Reencode, ReencodeComponent};
use wasm_encoder::{ComponentSection, ComponentSectionId};
use wasmparser::{BinaryReader, SectionLimited};

pub(super) struct Snapshot<'a> {
    /// The core module, in the order of the file, and its export.
    pub module: usize,
    pub entry: &'a str,
    /// A flag relies on it, so it is an error if it cannot be taken.
    pub is_demanded: bool,
    pub removal: Option<Removal<'a>>,
}

impl<'a> Snapshot<'a> {
    /// Adds a note if the component has an init function that has to stay.
    pub fn find(start_up: &StartUp<'a>, options: &Options, notes: &mut Vec<String>) -> Result<Option<Self>, Error> {
        let flags = &options.preexec;
        if !flags.init.is_empty() || !flags.rename_func.is_empty() || flags.snapshot.len() > 1 {
            let refusal = "a component's own instantiation decides what else is baked, so it takes one --snapshot, \
                           and neither --init nor --rename-func";
            return Err(Error::Options(refusal.into()));
        }
        let is_demanded = options.depends_on_preexec();
        let names = flags.snapshot.first().map_or(WIZER.to_vec(), |name| vec![name]);
        let found = names.iter().find_map(|&name| start_up.exports.get_key_value(name));
        let Some((&name, export)) = found.filter(|_| !options.no_preexec) else {
            let wanted = names[names.len() - 1];
            let cause =
                format!("these flags need a snapshot, and the component exports no function {wanted} of its own");
            return if is_demanded || flags.allow_wasi { Err(Error::Options(cause)) } else { Ok(None) };
        };
        let Some((module, entry)) = export.core else {
            let cause = format!(
                "{name} cannot be baked: it is more than a call into one core instance that nothing else has touched"
            );
            if is_demanded {
                return Err(Error::Options(cause));
            }
            notes.push(cause);
            return Ok(None);
        };
        let is_dropped = flags.drop_init_func || flags.keep_init_func == Some(false);
        let removal = is_dropped.then_some(Removal { name, own: export.indices.0, func: export.indices.1 });
        Ok(Some(Snapshot { module, entry, is_demanded, removal }))
    }
}

/// Removes the export of a function. An export adds an index, so the later ones move down.
#[derive(Clone, Copy)]
pub(super) struct Removal<'a> {
    name: &'a str,
    own: u32,
    func: u32,
}

impl Reencode for Removal<'_> {
    type Error = std::convert::Infallible;
}

impl ReencodeComponent for Removal<'_> {
    fn component_func_index(&mut self, index: u32) -> u32 {
        if index == self.own { self.func } else { index - u32::from(index > self.own) }
    }
}

impl Removal<'_> {
    /// Gives a section of the outermost component anew, if it can name a function. The component is valid.
    pub fn rewrite(mut self, id: u8, contents: &[u8]) -> Option<Vec<u8>> {
        const EXPORTS: u8 = ComponentSectionId::Export as u8;
        const INSTANCES: u8 = ComponentSectionId::Instance as u8;
        const FUNCTIONS: u8 = ComponentSectionId::CanonicalFunction as u8;
        let reader = BinaryReader::new(contents, 0);
        match id {
            EXPORTS => {
                let mut section = wasm_encoder::ComponentExportSection::new();
                for export in wasmparser::ComponentExportSectionReader::new(reader).ok()?.into_iter().flatten() {
                    if export.name.name != self.name {
                        self.parse_component_export(&mut section, export).ok()?;
                    }
                }
                Some(encoded(&section))
            }
            INSTANCES => {
                let mut section = wasm_encoder::ComponentInstanceSection::new();
                self.parse_component_instance_section(&mut section, SectionLimited::new(reader).ok()?).ok()?;
                Some(encoded(&section))
            }
            FUNCTIONS => {
                let mut section = wasm_encoder::CanonicalFunctionSection::new();
                self.parse_component_canonical_section(&mut section, SectionLimited::new(reader).ok()?).ok()?;
                Some(encoded(&section))
            }
            _ => None,
        }
    }
}

fn encoded(section: &impl ComponentSection) -> Vec<u8> {
    let mut bytes = vec![section.id()];
    section.encode(&mut bytes);
    bytes
}
