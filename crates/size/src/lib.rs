//! Where the bytes of a module go, what keeps them there, and how they change.

mod baseline;
mod breakdown;
mod budget;
mod bytes;
mod compress;
mod dominators;
mod graph;
mod hashed_names;
mod names;
mod profile;
mod sections;
mod symbols;
mod text;
mod why;

pub use baseline::{Baseline, Record};
pub use breakdown::{Breakdown, Change, Changes};
pub use budget::{Growth, parse_size};
pub use compress::Metric;
pub use profile::{Entry, Group, Kind, Profile};
pub use sections::{Section, core_modules, section_sizes, sections, standard_section};
pub use symbols::{SymbolMap, Symbols};
pub use why::{Matches, is_guess};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("invalid module: {0}")]
    Invalid(#[from] ir::ReadError),
    #[error("not a {kind}: {cause}")]
    Malformed { kind: &'static str, cause: String },
    #[error("this {kind} has format version {version}, which needs a newer wasm-preexec")]
    NewerFormat { kind: &'static str, version: u32 },
    #[error("the symbol map was written for another build")]
    StaleSymbols,
}

/// The format of baselines and symbol maps.
const FORMAT_VERSION: u32 = 1;

/// Reads a stored file, after its version has said that it can be read.
fn from_json<T: serde::de::DeserializeOwned>(kind: &'static str, json: &[u8]) -> Result<T, Error> {
    #[derive(serde::Deserialize)]
    struct Header {
        version: u32,
    }
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let malformed = |cause: serde_json::Error| Error::Malformed { kind, cause: cause.to_string() };
    if matches!(json, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Err(Error::Malformed { kind, cause: "it is UTF-16, and has to be UTF-8".into() });
    }
    match serde_json::from_slice(json).map_err(malformed)? {
        Header { version: ..=FORMAT_VERSION } => serde_json::from_slice(json).map_err(malformed),
        Header { version } => Err(Error::NewerFormat { kind, version }),
    }
}
