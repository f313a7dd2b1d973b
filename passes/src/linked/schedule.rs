//! The order in which the passes that need link facts run.

use super::report::Report;
use crate::catalogue::*;
use crate::pipeline::simplify;
use crate::runner::Runner;
use ir::Module;

/// Each round usually finds far less than the one before.
const MAX_ROUNDS: usize = 6;
/// Up to this many ops, a round costs next to nothing.
const SMALL_MODULE: usize = 4000;
/// In a larger module, a round that removes less than one op in this many is the last.
const WORTH_A_ROUND: usize = 100;

/// Removes what link facts show to be dead as the module stands. Whatever comes next then has less to read.
pub fn prune(module: &mut Module, runner: &mut Runner) {
    if module.link.is_some() {
        runner.run(&DCE, module);
    }
}

/// Simplifies the module with the help of its link facts, if it has any. [`Module::forget_link`] comes next.
pub fn see_through(module: &mut Module, runner: &mut Runner) -> Report {
    if module.link.is_none() {
        runner.run(&PURE_CALLS, module);
        return Report::of(module);
    }
    runner.run_all(&[&DCE, &CONSTANT_LOADS], module);
    simplify(module, runner);
    runner.run(&PRINTF, module);

    // Constants from memory decide branches, which kills stores and calls, which makes more memory constant.
    let ops = |module: &Module| module.bodies.iter().map(|body| body.code.len()).sum::<usize>();
    for _ in 0..MAX_ROUNDS {
        let before = ops(module);
        let changed = runner.run_all(&[&IDLE_FREE, &DEAD_DATA, &POINTS_TO, &PURE_CALLS], module);
        simplify(module, runner);
        if !changed || before > SMALL_MODULE && before.saturating_sub(ops(module)) < before / WORTH_A_ROUND {
            break;
        }
    }
    if runner.run(&PRINTF, module) {
        simplify(module, runner);
    }
    runner.run(&DEAD_DATA, module);
    Report::of(module)
}
