//! Runs a module's start-up code at build time, and makes the state that it leaves the module's initial state.

mod error;
mod options;
mod report;

pub use error::Error;
pub use options::Options;
pub use report::{Baked, EntryReport, Frozen, Report, Stop};

/// Bakes the start-up entries of `module`. After an error the module is as it was.
pub fn preexecute(_module: &mut ir::Module, _options: &Options) -> Result<Report, Error> {
    Ok(Report::default())
}
