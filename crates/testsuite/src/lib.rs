//! Runs a module before and after it is optimized, and compares what a host can see.

mod chance;
mod check;
mod generate;
mod mutate;
mod run;
mod shrink;
mod subject;
mod verdict;

pub use check::{Case, Verifier};
pub use generate::Generator;
pub use mutate::{mutate, survives};
pub use run::{Engine, compare};
pub use subject::Subject;
pub use verdict::{Fault, Verdict};

/// The start-up entries. The host calls one of them first, and once.
const ENTRIES: [&str; 3] = ["_initialize", "__wasm_call_ctors", SNAPSHOT];
/// The entry that stands for the build, and so comes before anything that the host does.
const SNAPSHOT: &str = "wizer.initialize";

/// An import of this name calls the export of this name.
const CALLBACK: &str = "callback";

/// A module as text. Every item has a name, so that lines can be taken out.
pub fn text(module: &[u8]) -> String {
    let mut text = String::new();
    match wasmprinter::Config::new().name_unnamed(true).print(module, &mut wasmprinter::PrintFmtWrite(&mut text)) {
        Ok(()) => text.replace("$#", "$"),
        Err(error) => format!("{text}\n;; {error}"),
    }
}

/// Reads `7` or `0..100`.
pub fn parse_seeds(text: &str) -> Result<std::ops::Range<u64>, std::num::ParseIntError> {
    Ok(match text.split_once("..") {
        Some((start, end)) => start.parse()?..end.parse()?,
        None => text.parse().map(|seed| seed..seed + 1)?,
    })
}
