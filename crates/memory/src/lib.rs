//! Sees through memory: with the linker's relocations, removes the code and data that only dead pointers keep.

mod callers;
mod constant_loads;
mod constants;
mod dead_data;
mod interpreter;
mod printf;
mod pure_calls;
mod report;
mod stack_frames;
mod unwritten;
mod uses;
mod writes;

pub use report::Report;

use ir::link::Link;
use ir::{Image, Module};
use passes::{Pass, Runner};

/// Each round usually finds far less than the one before.
const MAX_ROUNDS: usize = 6;

static CONSTANT_LOADS: Pass = Pass::new(
    "constant-loads",
    "Folds loads from memory that never changes, such as finished once-guards",
    constant_loads::run,
);
static PRINTF: Pass = Pass::new("printf", "Removes the conversions of printf that no format names", printf::run);
static PURE_CALLS: Pass =
    Pass::new("pure-calls", "Replaces calls that depend on no state by their results", pure_calls::run);
static DEAD_DATA: Pass = Pass::new("dead-data", "Removes the data objects that nothing can reach", dead_data::run);

/// The passes of this crate. Without link facts, only calls that touch no memory are left for them.
pub static PASSES: &[&Pass] = &[&CONSTANT_LOADS, &PRINTF, &PURE_CALLS, &DEAD_DATA];

/// Simplifies the module with the help of its link facts, if it has any. [`Module::forget_link`] comes next.
pub fn see_through(module: &mut Module, runner: &mut Runner) -> Report {
    let before = Report::before(module);
    if module.link.is_some() {
        passes::simplify(module, runner);
        for _ in 0..MAX_ROUNDS {
            if !(runner.run(&CONSTANT_LOADS, module) | runner.run(&PRINTF, module) | runner.run(&PURE_CALLS, module)) {
                break;
            }
            passes::simplify(module, runner);
        }
        runner.run(&DEAD_DATA, module);
    } else {
        runner.run(&PURE_CALLS, module);
    }
    before.after(module)
}

/// The link facts and the memory that they describe.
fn linked_image(module: &Module) -> Option<(&Link, Image)> {
    let link = module.link.as_ref().filter(|_| module.memories.get(Link::MEMORY).is_some())?;
    Some((link, Image::of(module, Link::MEMORY)?))
}
