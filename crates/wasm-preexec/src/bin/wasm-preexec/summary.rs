//! The report of an optimization, for people and as JSON.

use crate::document::{Document, Table};
use crate::numbers::{change_row, change_table};
use crate::start_up;
use crate::watch::Timing;
use serde::Serialize;
use std::path::Path;
use wasm_preexec::Report;
use wasm_preexec::size::{self, Metric, Section};

#[derive(Serialize)]
pub struct Summary<'a> {
    /// Absent in a quiet run.
    pub before: Option<Sizes>,
    pub after: Option<Sizes>,
    #[serde(flatten)]
    pub report: &'a Report,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timings: Vec<Timing>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Sizes {
    #[serde(flatten)]
    whole: Size,
    /// Without names, debug information and relocations.
    stripped: Size,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
struct Size {
    raw: u64,
    gzip: u64,
}

impl Sizes {
    pub fn of(bytes: &[u8]) -> Sizes {
        let size = |bytes: &[u8]| Size { raw: Metric::Raw.measure(bytes), gzip: Metric::Gzip.measure(bytes) };
        let (kept, descriptions) = split(bytes);
        let stripped = size(&kept);
        let whole = match bytes.len() {
            _ if descriptions.is_empty() => stripped,
            ..LARGE_FILE => size(bytes),
            _ => Size { raw: bytes.len() as u64, gzip: stripped.gzip + size(&descriptions).gzip },
        };
        Sizes { whole, stripped }
    }
}

/// From this size on, the two parts of a file compress as well apart as together, and each is compressed only once.
const LARGE_FILE: usize = 64 << 10;

/// Parts the module from what describes it. For measuring only: the lengths of a component's modules stay as they are.
fn split(file: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let describes = |section: &Section| {
        let patterns = ["name", "component-name", "producers", ".debug_*", "linking", "reloc.*"];
        section.is_custom() && patterns.iter().any(|pattern| ir::matches_pattern(pattern, section.name))
    };
    let (mut kept, mut descriptions, mut copied) = (Vec::new(), Vec::new(), 0);
    // The files that are being read, outermost first, each with where it starts.
    let mut open = vec![(size::sections(file), 0)];
    while let Some((sections, start)) = open.last_mut() {
        let start = *start;
        match sections.next() {
            Some(section) if section.is_nested() => {
                open.push((size::sections(section.contents), start + section.range.end - section.contents.len()));
            }
            Some(section) if describes(&section) => {
                kept.extend(&file[copied..start + section.range.start]);
                copied = start + section.range.end;
                descriptions.extend(&file[start + section.range.start..copied]);
            }
            Some(_) => {}
            None => drop(open.pop()),
        }
    }
    kept.extend(&file[copied..]);
    (kept, descriptions)
}

impl Summary<'_> {
    pub fn document(&self, input: &str, output: Option<&Path>) -> Document {
        let mut document = Document::default();
        if let (Some(before), Some(after)) = (self.before, self.after) {
            document.heading(match output {
                Some(output) => format!("{input} -> {}", output.display()),
                None => format!("{input} (nothing is written without -o)"),
            });
            document.table(self.sizes(before, after));
            start_up::describe(&self.report.preexec, &mut document);
            self.report.notes.iter().for_each(|note| document.line(format!("note: {note}")));
        }
        let mut timings = Table::new(["ms", "runs", "pass"]);
        for Timing { name, runs, seconds } in &self.timings {
            timings.row([format!("{:.2}", seconds * 1000.0), runs.to_string(), name.to_string()]);
        }
        document.table(timings);
        document
    }

    fn sizes(&self, before: Sizes, after: Sizes) -> Table {
        let mut table = change_table("bytes");
        table.row(change_row("total, gzipped", before.whole.gzip, after.whole.gzip));
        // What any tool would have saved is no credit to this one.
        if before.stripped != before.whole && after.stripped == after.whole {
            table.row(change_row("  by stripping names and debug data", before.whole.gzip, before.stripped.gzip));
            table.row(change_row("  by optimizing", before.stripped.gzip, after.whole.gzip));
        }
        table.row(change_row("total", before.whole.raw, after.whole.raw));
        for section in &self.report.sections {
            table.row(change_row(&format!("  {}", section.name), section.before, section.after));
        }
        table
    }
}
