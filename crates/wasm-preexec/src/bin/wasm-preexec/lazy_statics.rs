//! The part of the report that tells what became of each lazy static.

use crate::document::Document;
use crate::numbers::grouped;
use wasm_preexec::LazyStatic;

/// The JSON has all.
const MAX_LISTED: usize = 40;

pub fn describe(statics: &[LazyStatic], document: &mut Document) {
    // An author can do nothing about those of a standard library.
    let is_of_interest = |it: &&LazyStatic| it.baked || !it.name.trim_start_matches('<').starts_with("std::");
    let mut listed = statics.iter().filter(is_of_interest);
    for LazyStatic { name, instructions, estimated_growth, stop, .. } in listed.by_ref().take(MAX_LISTED) {
        let Some(stop) = stop else {
            let mut line = format!("lazy static {name}: baked");
            if *instructions > 0 {
                line += &format!(", {} instructions ran at build time", grouped(*instructions));
            }
            if let Some(growth) = *estimated_growth {
                let verb = if growth > 0 { "costs" } else { "saves" };
                line += &format!(", {verb} about {} bytes", grouped(growth.unsigned_abs()));
            }
            document.line(line);
            continue;
        };
        document.line(format!("lazy static {name}: not baked"));
        document.item(1, format!("it {}", stop.reason));
        stop.call_chain.iter().rev().for_each(|caller| document.item(2, format!("in {caller}")));
        document.item(1, &stop.remedy);
    }
    let more = listed.count() as u64;
    if more > 0 {
        document.line(format!("and {} more lazy statics, which --json lists", grouped(more)));
    }
}
