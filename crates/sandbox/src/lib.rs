//! Runs a module's start-up code at build time, and makes the state that it leaves the module's initial state.
//!
//! 1. `entries` finds the start-up functions, and `world` what the build can know of a new instance.
//! 2. `lower` makes a copy that wasmi can run and that stops at whatever is not known.
//! 3. `machine` runs the copy, and keeps the moments at which it could be cut. `explore` drives it.
//! 4. `bake` picks the moment that pays best, and rewrites the module to begin there.
//!
//! With relocations, `linked` also follows where each address goes.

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

use bake::Timeline;
use explore::Explorer;
use imports::Imports;
use run::{Halt, Run};
use world::World;

/// Bakes the start-up entries of `module`. After an error the module is as it was.
pub fn preexecute(module: &mut ir::Module, options: &Options) -> Result<Report, Error> {
    let entries = &entries::find(module, options)?;
    exports::check(module, options)?;
    if entries.is_empty() {
        return outcome::check(&Report::default(), entries, options).map(|()| Report::default());
    }
    let engine = &machine::engine(options);
    let (imports, grants) = (&Imports::new(module, options, engine)?, &wasi::Grants::new(options)?);
    let (world, (run, nesting)) = match World::new(module, entries, options) {
        Ok(world) => {
            let explored = Explorer { module, options, world: &world, entries, imports, grants, engine }.explore()?;
            (world, explored)
        }
        Err(cause) => (World::default(), (Run { halt: Some(Halt::before(0, cause)), ..Run::default() }, None)),
    };

    let timeline = Timeline { world: &world, entries, run: &run, nesting, options };
    let choice = timeline.choose(module);
    let report = outcome::report(module, &timeline, &choice);
    outcome::check(&report, entries, options)?;
    if let Some(moment) = choice.moment {
        timeline.bake(module, moment);
    }
    exports::reshape(module, entries, options);
    Ok(report)
}
