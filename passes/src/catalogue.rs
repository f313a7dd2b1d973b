//! Every pass, with its name.

use crate::{Settings, module};
use ir::{Body, FuncId, Module};

#[derive(Debug)]
pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    pub(crate) run: Run,
}

/// A pass returns whether it changed anything.
#[derive(Debug)]
pub(crate) enum Run {
    Module(fn(&mut Module, &Settings) -> bool),
    /// Runs on the bodies in parallel, and again only on those that have changed since.
    Function(fn(&Module, FuncId, &mut Body) -> bool),
}

impl Pass {
    /// A module pass that is defined elsewhere, so that a [`Runner`](crate::Runner) can skip, time and watch it.
    pub const fn new(name: &'static str, summary: &'static str, run: fn(&mut Module, &Settings) -> bool) -> Pass {
        Pass { name, summary, run: Run::Module(run) }
    }

    pub fn is_per_function(&self) -> bool {
        matches!(self.run, Run::Function(_))
    }

    pub fn named(name: &str) -> Option<&'static Pass> {
        PASSES.iter().copied().find(|pass| pass.name == name)
    }
}

macro_rules! passes {
    ($($constant:ident $name:literal $kind:ident($run:path) $summary:literal,)*) => {
        $(pub(crate) static $constant: Pass = Pass { name: $name, summary: $summary, run: Run::$kind($run) };)*
        pub static PASSES: &[&Pass] = &[$(&$constant),*];
    };
}

passes! {
    DCE "dce" Module(module::dce::run) "Removes the items that nothing can reach",
    PACK_DATA "pack-data" Module(module::pack_data::run) "Merges data segments, and leaves out their runs of zeros",
    PACK_TABLE "pack-table" Module(module::pack_table::run) "Joins element segments over short runs of dead entries",
}
