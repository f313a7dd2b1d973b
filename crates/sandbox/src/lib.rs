//! Runs a module's start-up code at build time, and makes the state that it leaves the module's initial state.
//!
//! The folders are the phases. Each imports only from those before it, and from `state`, which they all speak of.
//!
//! 1. `prepare` finds the start-up entries, and what the build knows of a new instance.
//! 2. `lower` makes a copy that wasmi can run and that stops at whatever is not known.
//! 3. `run` runs the copy, and records the moments at which it could be cut.
//! 4. `bake` picks the moment that pays best, and rewrites the module to begin there.
//!
//! `reorder` repeats them with the constructors in another order, and `explain` writes the report. `lazy` then forces
//! the lazy statics, by way of `trial`.

mod bake;
mod cause;
mod error;
mod explain;
mod lazy;
mod lower;
mod options;
mod prepare;
mod reorder;
mod report;
mod run;
mod state;
mod trial;

pub use error::Error;
pub use options::Options;
pub use report::{Baked, EntryReport, Frozen, LazyStatic, Report, Stop};

use bake::exports;
use bake::plan::Plan;
use ir::Module;
use prepare::entries::{self, Entry, Role};

/// Bakes the start-up entries and the lazy statics of `module`. After an error the module is as it was.
pub fn preexecute(module: &mut Module, options: &Options) -> Result<Report, Error> {
    let entries = entries::find(module, options)?;
    exports::check(module, options)?;
    let mut report = bake_entries(module, &entries, options)?;
    exports::reshape(module, &entries, options);
    lazy::bake(module, options, &mut report);
    Ok(report)
}

fn bake_entries(module: &mut Module, entries: &[Entry], options: &Options) -> Result<Report, Error> {
    if entries.is_empty() {
        return explain::check(&Report::default(), entries, options).map(|()| Report::default());
    }
    let plan = reorder::past_blocked_constructors(Plan::new(module, entries, options)?, module)?;
    let (timeline, choice) = (plan.timeline(), &plan.choice);
    let mut report = explain::report(module, &timeline, choice);
    explain::check(&report, entries, options)?;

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
