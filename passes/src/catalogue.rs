//! Every pass, with its name.

use crate::settings::Settings;
use crate::{function, linked, lower, module};
use ir::{Body, FuncId, Module, Settled};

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
    Function(fn(&Module, FuncId, &mut Body, &Settings) -> bool),
}

impl Pass {
    /// A module pass that is defined elsewhere, so that a [`Runner`](crate::Runner) can skip, time and watch it.
    pub const fn new(name: &'static str, summary: &'static str, run: fn(&mut Module, &Settings) -> bool) -> Pass {
        Pass { name, summary, run: Run::Module(run) }
    }

    pub const fn is_per_function(&self) -> bool {
        matches!(self.run, Run::Function(_))
    }

    /// The number under which a body records that this function pass has seen it.
    pub(crate) fn number(&self) -> usize {
        PASSES.iter().filter(|pass| pass.is_per_function()).take_while(|pass| pass.name != self.name).count()
    }

    pub fn named(name: &str) -> Option<&'static Pass> {
        PASSES.iter().copied().find(|pass| pass.name == name)
    }
}

macro_rules! passes {
    ($($constant:ident $name:literal $kind:ident($run:path) $summary:literal,)*) => {
        $(pub(crate) static $constant: Pass = Pass { name: $name, summary: $summary, run: Run::$kind($run) };)*
        pub static PASSES: &[&Pass] = &[$(&$constant),*];
        const _: () = assert!(0 $(+ $constant.is_per_function() as usize)* <= Settled::MOST_PASSES);
    };
}

passes! {
    PEEPHOLE "peephole" Function(function::peephole::run) "Folds constants and shortens runs of instructions",
    BRANCHES "branches" Function(function::branches::run) "Threads jumps, and removes needless branches and dead code",
    IFS "ifs" Function(function::ifs::run) "Turns blocks and branches into `if` and `else`, or back",
    REORDER "reorder" Function(function::reorder::run) "Moves code to the one branch that leads to it",
    TAILS "tails" Function(function::tails::run) "Keeps one copy of code that ends several paths",
    DEFAULTS "defaults" Function(function::defaults::run) "Turns a default that an `if` overwrites into its `else`",
    SINK "sink" Function(function::sink::run) "Moves values from locals to where they are read",
    PROPAGATE "propagate" Function(function::propagate::run) "Uses what is known of values, and reuses those that repeat",
    CONSTANTS "propagate-constants" Function(function::propagate::constants) "Like `propagate`, but spells constants out",
    CASTS "casts" Function(function::casts::run) "Removes the casts and null checks that types decide",
    COALESCE "coalesce" Function(function::coalesce::run) "Shares locals, and removes copies and dead writes",
    STACK "stack" Function(function::stack::run) "Keeps values on the stack across statements",
    POLISH "polish" Function(function::polish::run) "Gives instructions and locals their shortest spelling",
    LOWER_SIGNS "lower-sign-extension" Module(lower::sign_extension::run) "Replaces the instructions that extend a sign",
    LOWER_COPIES "lower-copy-fill" Module(lower::copy_fill::run) "Replaces `memory.copy` and `memory.fill`",
    LOWER_SATURATION "lower-saturation" Module(lower::saturation::run) "Replaces the conversions to integers that never trap",
    SUMMARIZE "summarize" Module(module::summarize::run) "Finds each function's effects, and those that never return",
    GLOBALS "globals" Module(module::globals::run) "Folds constant globals, and removes writes that nothing reads",
    GLOBAL_WRITES "global-writes" Module(module::globals::remove_writes) "Only removes those writes, and keeps link facts",
    NEST_GLOBALS "nest-globals" Module(module::nest_globals::run) "Moves a constant into the one global that reads it",
    DIRECT_CALLS "direct-calls" Module(module::direct_calls::run) "Calls a function by name where its slot is known",
    SIGNATURES "signatures" Module(module::signatures::run) "Removes dead and constant parameters, and dead results",
    DUPLICATES "duplicates" Module(module::duplicates::run) "Merges identical functions, and bypasses thunks",
    SIMILAR "similar" Module(module::similar::run) "Merges functions that differ only in constants",
    INLINE "inline" Module(module::inline::run) "Inlines functions that are tiny or called once",
    OUTLINE "outline" Module(module::outline::run) "Moves repeated runs of instructions into functions",
    SHARE_CONSTANTS "share-constants" Module(module::share_constants::run) "Keeps frequent long constants in globals",
    LAYOUT "layout" Module(module::layout::run) "Orders functions, types and globals for index size and compression",
    RENUMBER "renumber" Module(module::renumber::run) "Gives like code like locals, for compression",
    DCE "dce" Module(module::dce::run) "Removes the items that nothing can reach",
    PACK_DATA "pack-data" Module(module::pack_data::run) "Merges data segments, and leaves out their runs of zeros",
    PACK_PASSIVE "pack-passive" Module(module::pack_passive::run) "Leaves long runs of zeros out of passive segments",
    PACK_TABLE "pack-table" Module(module::pack_table::run) "Joins element segments over short runs of dead entries",
    CONSTANT_LOADS "constant-loads" Module(linked::constant_loads::run) "Folds loads from read-only memory",
    POINTS_TO "points-to" Module(linked::points_to::run) "Follows all pointers, to fold loads and calls and drop dead stores",
    PRINTF "printf" Module(linked::printf::run) "Cuts printf, and functions like it, down to what constant arguments need",
    PURE_CALLS "pure-calls" Module(linked::pure_calls::run) "Replaces calls that depend on no state by their results",
    IDLE_FREE "idle-free" Module(linked::idle_free::run) "Empties `free` when only start-up allocated",
    DEAD_DATA "dead-data" Module(linked::dead_data::run) "Removes the data objects that nothing can reach",
}
