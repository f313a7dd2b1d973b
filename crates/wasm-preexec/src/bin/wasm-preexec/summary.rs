//! The report of an optimization, for people and as JSON.

use crate::document::{Document, Table};
use crate::numbers::{change_row, change_table};
use crate::start_up;
use crate::watch::Timing;
use serde::Serialize;
use std::path::Path;
use wasm_preexec::Report;
use wasm_preexec::size::Metric;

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
    raw: u64,
    gzip: u64,
}

impl Sizes {
    pub fn of(bytes: &[u8]) -> Sizes {
        Sizes { raw: Metric::Raw.measure(bytes), gzip: Metric::Gzip.measure(bytes) }
    }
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
        let mut table = change_table("section");
        self.report.sections.iter().for_each(|it| table.row(change_row(&it.name, it.before, it.after)));
        table.row(change_row("total", before.raw, after.raw));
        table.row(change_row("total, gzipped", before.gzip, after.gzip));
        table
    }
}
