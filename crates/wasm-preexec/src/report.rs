//! What a run did.

use serde::Serialize;

/// The result of [`optimize`](crate::optimize).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// The validated binary.
    pub bytes: Vec<u8>,
    /// The names, if [`Options::symbol_map`](crate::Options::symbol_map) asked for them.
    pub symbol_map: Option<size::SymbolMap>,
    /// The output's source map, if [`Options::source_map`](crate::Options::source_map) gave the input's.
    pub source_map: Option<String>,
    /// What was done.
    pub report: Report,
}

/// What a run did. It serializes to the JSON of `--json`, less the compressed sizes.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Sizes by section, which add up to those of the files.
    pub sections: Vec<SectionChange>,
    /// What became of each start-up entry.
    pub preexec: crate::PreexecReport,
    /// What the linker's relocations let the optimizer remove.
    pub memory: crate::MemoryReport,
    /// What else the user should know, a sentence each.
    pub notes: Vec<String>,
}

/// The bytes of all sections of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SectionChange {
    /// `code`, `data`, `custom name` and so on.
    pub name: String,
    /// In the input.
    pub before: u64,
    /// In the output, where 0 means dropped.
    pub after: u64,
}

impl Report {
    /// Takes in the report of one core module of a component.
    pub(crate) fn add_module(&mut self, number: usize, module: Report) {
        let entries = module.preexec.entries.into_iter();
        self.preexec
            .entries
            .extend(entries.map(|it| crate::EntryReport { name: format!("{} of module {number}", it.name), ..it }));
        self.preexec.frozen.extend(module.preexec.frozen);
        self.preexec.estimated_growth += module.preexec.estimated_growth;
        self.preexec.may_grow |= module.preexec.may_grow;
        self.memory.used_relocations |= module.memory.used_relocations;
        self.memory.removed_table_slots += module.memory.removed_table_slots;
        self.memory.removed_data_bytes += module.memory.removed_data_bytes;
        self.notes.extend(module.notes.iter().map(|note| format!("module {number}: {note}")));
    }

    pub(crate) fn compare_sections(&mut self, input: &[u8], output: &[u8]) {
        let (before, after) = (size::section_sizes(input), size::section_sizes(output));
        let names = before.keys().chain(after.keys().filter(|&name| !before.contains_key(name)));
        let change = |name: &String| {
            let [before, after] = [&before, &after].map(|sizes| sizes.get(name).copied().unwrap_or(0));
            SectionChange { name: name.clone(), before, after }
        };
        self.sections = names.map(change).collect();
        self.sections.sort_by_key(|section| section.name.starts_with("custom "));
    }
}
