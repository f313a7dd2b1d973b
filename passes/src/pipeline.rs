//! The order in which passes run.

use crate::catalogue::*;
use crate::runner::Runner;
use crate::settings::Level;
use analysis::cost::Model;
use ir::{Module, Tolerance};

#[rustfmt::skip]
static WITHIN_FUNCTIONS: &[&Pass] = &[
    &SINK, &PROPAGATE, &CASTS, &PEEPHOLE, &BRANCHES, &IFS, &REORDER, &TAILS,
    &SINK, &COALESCE, &PEEPHOLE, &BRANCHES, &IFS,
];

/// What is left to gain after those: a few bytes in a thousand, and none once they are compressed.
static THOROUGH: &[&Pass] = &[&CASTS, &PEEPHOLE, &REORDER, &TAILS, &DEFAULTS];

const MOST_ROUNDS: usize = 6;

/// Up to this many ops, there is time to follow up every change.
const SMALL_MODULE: usize = 16_000;
/// A larger module gets another round after one that has removed one op in this many.
const WORTHWHILE: usize = 20;

/// Folds constants within and across functions, and removes what that leaves dead. Symbolic addresses stay symbolic.
/// Returns whether anything changed.
pub fn simplify(module: &mut Module, runner: &mut Runner) -> bool {
    let passes = [&GLOBAL_WRITES, &CONSTANTS, &PEEPHOLE, &BRANCHES, &DIRECT_CALLS, &DCE, &SUMMARIZE, &SIGNATURES];
    runner.run_all(&passes, module)
}

/// Makes the module as small as the level allows, and ready to be written.
pub fn minify(module: &mut Module, runner: &mut Runner) {
    runner.run_all(&[&DCE, &GLOBALS, &SUMMARIZE], module);
    shrink_in_rounds(module, runner);
    runner.run(&DUPLICATES, module);
    // A compressor does the work of these two for less.
    if runner.settings.trades_time_for_bytes() {
        runner.run_all(&[&OUTLINE, &SHARE_CONSTANTS], module);
    }
    finish(module, runner);
}

/// Passes across functions and passes within them make work for each other.
fn shrink_in_rounds(module: &mut Module, runner: &mut Runner) {
    let length = |module: &Module| module.bodies.iter().map(|body| body.code.len()).sum::<usize>();
    let is_small = length(module) <= SMALL_MODULE;
    let is_thorough = is_small || runner.settings.model == Model::Raw;
    let tolerance = if is_small { Tolerance::NoChange } else { Tolerance::LittleChange };
    let within_functions = [WITHIN_FUNCTIONS, if is_thorough { THOROUGH } else { &[] }].concat();
    for _ in 0..MOST_ROUNDS {
        runner.run_all(&[&DUPLICATES, &SIGNATURES], module);
        if runner.settings.level == Level::Size {
            runner.run(&SIMILAR, module);
        }
        runner.run(&INLINE, module);
        let before = length(module);
        runner.run_sparing(tolerance, &within_functions, module);
        let least_gain = if is_small { 0 } else { before / WORTHWHILE };
        if before.saturating_sub(length(module)) <= least_gain {
            break;
        }
        runner.run_all(&[&DIRECT_CALLS, &DCE, &GLOBALS, &SUMMARIZE], module);
    }
    if is_thorough {
        runner.run_sparing(tolerance, &within_functions, module);
    }
    runner.run(&PEEPHOLE, module);
}

/// The passes that others would undo.
fn finish(module: &mut Module, runner: &mut Runner) {
    runner.run(&PACK_PASSIVE, module);
    if runner.settings.model == Model::Raw {
        runner.run_all(&[&STACK, &COALESCE, &POLISH, &DCE, &NEST_GLOBALS, &LAYOUT], module);
    } else {
        runner.run_all(&[&STACK, &POLISH, &DCE, &NEST_GLOBALS, &LAYOUT, &RENUMBER], module);
    }
    runner.run_all(&[&PACK_DATA, &PACK_TABLE], module);
}
