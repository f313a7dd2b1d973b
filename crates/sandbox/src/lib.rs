//! Runs a module's start-up code at build time, and makes the state that it leaves the module's initial state.
//!
//! 1. `entries` finds the start-up functions, and `world` what the build can know of a new instance.
//! 2. `lower` makes a copy that wasmi can run and that stops at whatever is not known.
//! 3. `machine` runs the copy, and keeps the moments at which it could be cut. `explore` drives it.
//! 4. `bake` picks the moment that pays best, and rewrites the module to begin there.
//!
//! With relocations, `linked` also follows where each address goes.

mod attempt;
mod bake;
mod cause;
mod entries;
mod error;
mod explore;
mod exports;
mod glue;
mod host_globals;
mod imports;
mod linked;
mod lower;
mod machine;
mod options;
mod outcome;
mod pages;
mod reach;
mod report;
mod run;
mod state;
mod value;
mod wasi;
mod world;

pub use error::Error;
pub use options::Options;
pub use report::{Baked, EntryReport, Frozen, Report, Stop};

use attempt::Attempt;
use entries::{Entry, Role};
use ir::Module;

/// Bakes the start-up entries of `module`. After an error the module is as it was.
pub fn preexecute(module: &mut Module, options: &Options) -> Result<Report, Error> {
    let entries = entries::find(module, options)?;
    exports::check(module, options)?;
    let report = bake_entries(module, &entries, options)?;
    exports::reshape(module, &entries, options);
    Ok(report)
}

fn bake_entries(module: &mut Module, entries: &[Entry], options: &Options) -> Result<Report, Error> {
    if entries.is_empty() {
        return outcome::check(&Report::default(), entries, options).map(|()| Report::default());
    }
    let attempt = Attempt::new(module, entries, options)?.or_past_blocked_constructors(module)?;
    let (timeline, choice) = (attempt.timeline(), &attempt.choice);
    let mut report = outcome::report(module, &timeline, choice);
    outcome::check(&report, entries, options)?;

    // The entries before a snapshot ran as a part of it. If it fails, they start again on their own terms.
    let has_failed = |entry: &Entry| entry.is_snapshot() && report.stop_of(entry.name()).is_some();
    if let Some(failed) = entries.iter().position(has_failed).filter(|&failed| failed > 0) {
        let mut entries = entries.to_vec();
        entries[failed..].iter_mut().for_each(|entry| entry.role = Role::Abandoned);
        let abandoned = report.entries.len() - (entries.len() - failed);
        let mut retried = bake_entries(module, &entries, options)?;
        retried.entries.splice(abandoned.., report.entries.drain(abandoned..));
        return Ok(retried);
    }
    if let Some(moment) = choice.moment {
        timeline.bake(module, moment);
    }
    Ok(report)
}
