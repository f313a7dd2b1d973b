//! Carries what describes a module's code over to its optimized form: DWARF, a source map, local names, branch hints.
//!
//! The passes know none of these. They only keep each op's origin, its offset in the input, and everything here is
//! worked out from the two binaries and those origins. What cannot be shown to hold is left out.

mod address_map;
mod binary;
mod branch_hints;
mod dead_data;
mod dwarf;
mod local_names;
mod locals;
mod source_map;

pub use dead_data::DeadData;
pub use source_map::{SourceMap, SourceMapError};

use address_map::AddressMap;
use analysis::liveness::Liveness;
use binary::{Rewritten, append_custom};
use ir::link::Ranges;
use std::fmt::Display;
use wasm_encoder::{Section, SectionId};

/// What to carry over.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    dwarf: bool,
    names: bool,
    branch_hints: bool,
    source_map: Option<&'a SourceMap>,
}

/// A module with its descriptions in place.
pub struct Described {
    pub bytes: Vec<u8>,
    pub source_map: Option<String>,
    /// What was malformed, and so left out.
    pub notes: Vec<String>,
}

impl Wanted<'_> {
    /// `allows` says whether the user wants a section of the given name at all.
    pub fn new(debug_info: bool, source_map: Option<&SourceMap>, allows: impl Fn(&str) -> bool) -> Wanted<'_> {
        Wanted {
            dwarf: debug_info && allows(dwarf::MAIN_SECTION),
            names: debug_info && allows(local_names::SECTION),
            branch_hints: allows(branch_hints::SECTION),
            source_map,
        }
    }

    /// Whether a custom section of this name is wanted. Beside unchanged code it can be copied.
    pub fn includes(self, section: &str) -> bool {
        match section {
            branch_hints::SECTION => self.branch_hints,
            local_names::SECTION => self.names,
            _ => self.dwarf && section.starts_with(".debug_"),
        }
    }

    /// Whether there is anything to carry over, so that `input` has to be read with origins.
    pub fn needs_origins(self, input: &[u8]) -> bool {
        let describes_code = |it: &size::Section| it.name != local_names::SECTION || local_names::has_any(it.contents);
        self.source_map.is_some() || size::sections(input).any(|it| self.includes(it.name) && describes_code(&it))
    }

    /// To be asked just before the link facts are forgotten.
    pub fn dead_data(self, module: &ir::Module) -> DeadData {
        let link = module.link.as_ref().filter(|_| self.dwarf);
        DeadData(link.map_or(Vec::new(), |link| {
            Ranges::from_iter(Liveness::of(module).extents(link)).complement().iter().collect()
        }))
    }

    /// Describes `output`, which was written from `module`, which was read from `input`.
    pub fn describe(self, input: &[u8], module: &ir::Module, dead_data: &DeadData, output: ir::Encoded) -> Described {
        let mut notes = Vec::new();
        if !self.needs_origins(input) {
            return Described { bytes: output.bytes, source_map: None, notes };
        }
        let rewritten = Rewritten::new(input, module, &output);
        let addresses = AddressMap::new(&rewritten);
        let hints = or_note(self.branch_hints.then(|| branch_hints::rewrite(&rewritten)), "branch hints", &mut notes);
        let mut names = or_note(self.names.then(|| local_names::rewrite(&rewritten)), "local names", &mut notes);
        let dwarf = or_note(self.dwarf.then(|| dwarf::rewrite(&rewritten, &addresses, dead_data)), "DWARF", &mut notes);

        let mut bytes = wasm_encoder::Module::HEADER.to_vec();
        for section in size::sections(&output.bytes) {
            if let Some(hints) = hints.as_ref().filter(|_| section.id == SectionId::Code as u8) {
                hints.append_to(&mut bytes);
            }
            match names.take_if(|_| section.name == local_names::SECTION) {
                Some(names) => append_custom(&mut bytes, local_names::SECTION, &names),
                None => bytes.extend(&output.bytes[section.range]),
            }
        }
        for (name, contents) in names.map(|names| (local_names::SECTION, names)).into_iter().chain(dwarf) {
            append_custom(&mut bytes, name, &contents);
        }
        let source_map = self.source_map.map(|map| map.rewrite(&addresses, input, &mut bytes));
        Described { bytes, source_map, notes }
    }

    /// Describes `output`, which is `input` less some custom sections.
    pub fn describe_unchanged(self, input: &[u8], mut output: Vec<u8>) -> Described {
        let source_map = self.source_map.map(|map| map.shift(input, &mut output));
        Described { bytes: output, source_map, notes: Vec::new() }
    }
}

/// A custom section cannot make a module invalid, so a malformed one is only left out.
fn or_note<T: Default>(outcome: Option<Result<T, impl Display>>, what: &str, notes: &mut Vec<String>) -> T {
    let note =
        |error: &_| notes.push(format!("the output has no {what}, since the input's could not be read: {error}"));
    outcome.and_then(|result| result.inspect_err(note).ok()).unwrap_or_default()
}
