//! The part of the report that tells what became of start-up.

use crate::document::Document;
use crate::numbers::grouped;
use wasm_preexec::{Baked, EntryReport, Frozen, PreexecReport};

pub fn describe(preexec: &PreexecReport, document: &mut Document) {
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
    crate::lazy_statics::describe(&preexec.lazy_statics, document);
    if preexec.may_grow && preexec.estimated_growth > 0 {
        document.line(format!("baking costs about {} bytes", grouped(preexec.estimated_growth.unsigned_abs())));
    }
    for Frozen { import, what } in &preexec.frozen {
        document.line(format!("frozen: {what}, from {import}"));
    }
}
