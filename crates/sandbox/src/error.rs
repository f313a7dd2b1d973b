//! Why pre-execution can fail. A mere stop is no error: it goes in the report.

use crate::report::Stop;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{flag} {name}: the module exports no function of that name")]
    NoSuchExport { flag: &'static str, name: String },
    #[error("{name} takes parameters, so it cannot run at build time")]
    EntryTakesParameters { name: String },
    #[error("{flag} needs {entry} baked whole, but it {stop}")]
    NotBakedWhole { flag: &'static str, entry: String, stop: Stop },
    #[error("{flag} needs a start-up entry, and the module has none; name one with --snapshot or --init")]
    NoEntry { flag: &'static str },
    #[error("{flag} {}: {cause}", path.display())]
    File { flag: &'static str, path: PathBuf, cause: String },
    #[error("{flag}: {cause}")]
    Option { flag: &'static str, cause: String },
}
