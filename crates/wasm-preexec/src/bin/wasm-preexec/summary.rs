//! The report of an optimization, for people and as JSON.

use crate::document::{Document, Table};
use crate::numbers::{change_row, change_table, grouped};
use crate::watch::Timing;
use serde::Serialize;
use std::path::Path;
use wasm_preexec::size::Metric;
use wasm_preexec::{Baked, EntryReport, Frozen, Report};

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
            self.start_up(&mut document);
            self.report.notes.iter().for_each(|note| document.line(format!("note: {note}")));
        }
        let mut timings = Table::new(["ms", "runs", "pass"]);
        for Timing { name, runs, seconds } in &self.timings {
            timings.row([format!("{:.2}", seconds * 1000.0), runs.to_string(), name.to_string()]);
        }
        document.table(timings);
        document
    }

    fn start_up(&self, document: &mut Document) {
        let preexec = &self.report.preexec;
        for EntryReport { name, baked, instructions, replayed_calls, stop } in &preexec.entries {
            let saved = format!("{} instructions ran at build time", grouped(*instructions));
            document.line(match baked {
                Baked::Whole => format!("{name}: baked whole, {saved}"),
                Baked::Part => format!("{name}: baked in part, {saved}"),
                Baked::Nothing => format!("{name}: not baked"),
            });
            if *replayed_calls > 0 {
                document.item(1, format!("{} import calls are replayed at run time", grouped(*replayed_calls as u64)));
            }
            if let Some(stop) = stop {
                document.item(1, format!("it {}", stop.reason));
                stop.call_chain.iter().rev().for_each(|caller| document.item(2, format!("in {caller}")));
                document.item(1, &stop.remedy);
            }
        }
        if preexec.may_grow && preexec.estimated_growth > 0 {
            document.line(format!("baking costs about {} bytes", grouped(preexec.estimated_growth.unsigned_abs())));
        }
        for Frozen { import, what } in &preexec.frozen {
            document.line(format!("frozen: {what}, from {import}"));
        }
    }

    fn sizes(&self, before: Sizes, after: Sizes) -> Table {
        let mut table = change_table("section");
        self.report.sections.iter().for_each(|it| table.row(change_row(&it.name, it.before, it.after)));
        table.row(change_row("total", before.raw, after.raw));
        table.row(change_row("total, gzipped", before.gzip, after.gzip));
        table
    }
}
