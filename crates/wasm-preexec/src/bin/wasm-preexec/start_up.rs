//! The part of the report that tells what became of start-up.

use crate::document::Document;
use crate::numbers::grouped;
use wasm_preexec::{Baked, EntryReport, Frozen, PreexecReport};

pub fn describe(preexec: &PreexecReport, document: &mut Document) {
    for EntryReport { name, baked, instructions, replayed_calls, stop } in &preexec.entries {
        let extent = match (baked, stop.as_ref().is_some_and(|stop| stop.is_expected)) {
            (Baked::Whole, _) => "baked whole",
            (Baked::Part, true) => "baked up to the command's own work",
            (Baked::Part, false) => "baked in part",
            (Baked::Nothing, true) => "nothing to bake before the command's own work",
            (Baked::Nothing, false) => "not baked",
        };
        document.line(match instructions {
            0 => format!("{name}: {extent}"),
            _ => format!("{name}: {extent}, {} instructions ran at build time", grouped(*instructions)),
        });
        if *replayed_calls > 0 {
            document.item(1, format!("{} import calls are replayed at run time", grouped(*replayed_calls as u64)));
        }
        if let Some(stop) = stop.as_ref().filter(|stop| !stop.is_expected) {
            document.item(1, format!("it {}", stop.reason));
            stop.call_chain.iter().rev().for_each(|caller| document.item(2, format!("in {caller}")));
            if !stop.remedy.is_empty() {
                document.item(1, &stop.remedy);
            }
        }
    }
    crate::lazy_statics::describe(&preexec.lazy_statics, document);
    if preexec.may_grow && preexec.estimated_growth > 0 {
        document.line(format!("baking costs about {} bytes", grouped(preexec.estimated_growth.unsigned_abs())));
    }
    for Frozen { import, what } in &preexec.frozen {
        document.line(format!("frozen: {what}, from {import}"));
    }
}
