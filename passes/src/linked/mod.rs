//! Sees through memory: with the linker's relocations, removes the code and data that only dead pointers keep.

mod callers;
mod constant_loads;
mod constants;
mod dead_data;
mod interpreter;
mod printf;
mod pure_calls;
mod report;
mod scopes;
mod stack_frames;
mod unwritten;
mod uses;
mod writes;

pub use report::Report;

use crate::{Pass, Runner};
use ir::link::Link;
use ir::{Image, Module};

/// Each round usually finds far less than the one before.
const MAX_ROUNDS: usize = 6;
/// Up to this many ops, a round costs next to nothing.
const SMALL_MODULE: usize = 8000;
/// In a larger module, a round that removes less than one op in this many is the last.
const WORTH_A_ROUND: usize = 300;

static CONSTANT_LOADS: Pass = Pass::new(
    "constant-loads",
    "Folds loads from memory that never changes, such as finished once-guards",
    constant_loads::run,
);
static PRINTF: Pass = Pass::new("printf", "Cuts printf down to what its constant formats need", printf::run);
static PURE_CALLS: Pass =
    Pass::new("pure-calls", "Replaces calls that depend on no state by their results", pure_calls::run);
static DEAD_DATA: Pass = Pass::new("dead-data", "Removes the data objects that nothing can reach", dead_data::run);

/// The passes of this crate. Without link facts, only calls that touch no memory are left for them.
pub static PASSES: &[&Pass] = &[&CONSTANT_LOADS, &PRINTF, &PURE_CALLS, &DEAD_DATA];

/// Removes what link facts show to be dead as the module stands. Whatever comes next then has less to read.
pub fn prune(module: &mut Module, runner: &mut Runner) {
    if module.link.is_some() {
        runner.run(Pass::named("dce").expect("the catalogue has this pass"), module);
    }
}

/// Simplifies the module with the help of its link facts, if it has any. [`Module::forget_link`] comes next.
pub fn see_through(module: &mut Module, runner: &mut Runner) -> Report {
    if module.link.is_none() {
        runner.run(&PURE_CALLS, module);
        return Report::of(module);
    }
    prune(module, runner);
    crate::simplify(module, runner);
    // Before propagation takes a lone format out of the parameters, and again when fewer formats are left.
    let is_narrowed = runner.run(&PRINTF, module);
    fold_in_rounds(module, runner);
    if runner.run(&PRINTF, module) || is_narrowed {
        crate::simplify(module, runner);
    }
    runner.run(&DEAD_DATA, module);
    Report::of(module)
}

/// Constants from memory decide branches, which kills stores, which makes more memory constant.
fn fold_in_rounds(module: &mut Module, runner: &mut Runner) {
    let ops = |module: &Module| module.bodies.iter().map(|body| body.code.len()).sum::<usize>();
    for _ in 0..MAX_ROUNDS {
        let before = ops(module);
        if !runner.run_all(&[&CONSTANT_LOADS, &PURE_CALLS], module) {
            return;
        }
        crate::simplify(module, runner);
        if before > SMALL_MODULE && before.saturating_sub(ops(module)) < before / WORTH_A_ROUND {
            return;
        }
    }
}

/// The link facts and the memory that they describe.
fn linked_image(module: &Module) -> Option<(&Link, Image)> {
    let link = module.link.as_ref().filter(|_| module.memories.get(Link::MEMORY).is_some())?;
    Some((link, Image::of(module, Link::MEMORY)?))
}
