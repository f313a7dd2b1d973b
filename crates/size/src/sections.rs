//! The sections of a file, found without reading what is in them.

use indexmap::IndexMap;
use std::ops::Range;
use wasmparser::{BinaryReader, Parser};

#[derive(Clone, Debug)]
pub struct Section<'a> {
    pub id: u8,
    /// `code`, `data` and so on, `component` for any of a component's, or a custom section's own name.
    pub name: &'a str,
    /// With the id and the length.
    pub range: Range<usize>,
    /// After the length, and after a custom section's name.
    pub contents: &'a [u8],
}

const HEADER_SIZE: usize = 8;
const MODULE_SECTIONS: &[&str] = &[
    "",
    "type",
    "import",
    "function",
    "table",
    "memory",
    "global",
    "export",
    "start",
    "element",
    "code",
    "data",
    "data count",
    "tag",
];
/// The ids of a component's sections that hold a core module and another component.
const NESTING_SECTIONS: [u8; 2] = [1, 4];

impl Section<'_> {
    pub fn is_custom(&self) -> bool {
        self.id == 0
    }

    /// Whether the contents are a core module or a component.
    pub fn is_nested(&self) -> bool {
        self.name == "component" && NESTING_SECTIONS.contains(&self.id)
    }

    pub fn label(&self) -> String {
        if self.is_custom() { format!("custom {}", self.name) } else { self.name.to_owned() }
    }
}

/// The top-level sections of a module or component, up to the first that is malformed.
pub fn sections(bytes: &[u8]) -> impl Iterator<Item = Section<'_>> {
    let mut reader = BinaryReader::new(bytes.get(HEADER_SIZE..).unwrap_or_default(), 0);
    std::iter::from_fn(move || {
        let start = HEADER_SIZE + reader.current_position();
        let id = reader.read_u8().ok()?;
        let mut contents = reader.read_reader().ok()?;
        let name = match id {
            0 => contents.read_unlimited_string().ok()?,
            _ if Parser::is_component(bytes) => "component",
            _ => MODULE_SECTIONS.get(usize::from(id))?,
        };
        let contents = contents.read_bytes(contents.bytes_remaining()).ok()?;
        Some(Section { id, name, range: start..HEADER_SIZE + reader.current_position(), contents })
    })
}

/// The contents of a module's section, such as `code`.
pub fn standard_section<'a>(module: &'a [u8], name: &str) -> Option<&'a [u8]> {
    sections(module).find(|section| !section.is_custom() && section.name == name).map(|section| section.contents)
}

/// The bytes under each label, in the order of the file. They add up to its size: the modules of a component count
/// under their own sections' labels.
pub fn section_sizes(bytes: &[u8]) -> IndexMap<String, u64> {
    let mut sizes = IndexMap::from([("header".to_owned(), 0)]);
    let mut files = vec![bytes];
    while let Some(file) = files.pop() {
        let mut headers = file.len();
        for section in sections(file) {
            headers -= section.range.len();
            if section.is_nested() {
                headers += section.range.len() - section.contents.len();
                files.push(section.contents);
            } else {
                *sizes.entry(section.label()).or_default() += section.range.len() as u64;
            }
        }
        sizes[0] += headers as u64;
    }
    sizes
}

/// The file if it is a module, or else the modules within it, in order.
pub fn core_modules(file: &[u8]) -> Vec<&[u8]> {
    let (mut modules, mut pending) = (Vec::new(), vec![file]);
    while let Some(bytes) = pending.pop() {
        if Parser::is_component(bytes) {
            let nested: Vec<_> = sections(bytes).filter(Section::is_nested).map(|section| section.contents).collect();
            pending.extend(nested.into_iter().rev());
        } else {
            modules.push(bytes);
        }
    }
    modules
}

/// The code section's entries, each with its length. The module must be valid.
pub(crate) fn code_entries(module: &[u8]) -> Vec<&[u8]> {
    let contents = standard_section(module, "code").unwrap_or_default();
    let mut reader = BinaryReader::new(contents, 0);
    let count = reader.read_var_u32().unwrap_or(0);
    let entry = |_| {
        let start = reader.current_position();
        reader.read_reader().expect("the module was validated");
        &contents[start..reader.current_position()]
    };
    (0..count).map(entry).collect()
}
