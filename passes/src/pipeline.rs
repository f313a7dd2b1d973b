//! The order in which passes run.

use crate::catalogue::*;
use crate::{Level, Runner};
use analysis::cost::Model;
use ir::{Module, Tolerance};

#[rustfmt::skip]
static WITHIN_FUNCTIONS: &[&Pass] = &[
    &SINK, &PROPAGATE, &CASTS, &PEEPHOLE, &BRANCHES, &IFS, &PEEPHOLE, &REORDER, &TAILS, &DEFAULTS,
    &SINK, &CASTS, &COALESCE, &PEEPHOLE, &BRANCHES, &IFS, &PEEPHOLE, &REORDER, &TAILS,
];

const MOST_ROUNDS: usize = 6;

/// Up to this many ops, there is time to follow up every change.
const SMALL_MODULE: usize = 16_000;
/// A larger module gets another round after one that has removed one op in this many.
const WORTHWHILE: usize = 20;

/// Folds constants within and across functions, and removes what that leaves dead. Symbolic addresses stay symbolic.
/// Returns whether anything changed.
pub fn simplify(module: &mut Module, runner: &mut Runner) -> bool {
    runner.run_all(
        &[&GLOBAL_WRITES, &CONSTANTS, &PEEPHOLE, &BRANCHES, &DIRECT_CALLS, &DCE, &SUMMARIZE, &SIGNATURES],
        module,
    )
}

/// Makes the module as small as the level allows, and ready to be written.
pub fn minify(module: &mut Module, runner: &mut Runner) {
    let for_size = runner.settings.level == Level::Size;
    let is_raw = runner.settings.model == Model::Raw;
    let length = |module: &Module| module.bodies.iter().map(|body| body.code.len()).sum::<usize>();
    runner.run_all(&[&DCE, &GLOBALS, &SUMMARIZE, &PEEPHOLE, &BRANCHES], module);
    let is_small = length(module) <= SMALL_MODULE;
    let tolerance = if is_small { Tolerance::NoChange } else { Tolerance::LittleChange };
    for _ in 0..MOST_ROUNDS {
        runner.run_all(&[&DUPLICATES, &SIGNATURES], module);
        if for_size {
            runner.run(&SIMILAR, module);
        }
        runner.run(&INLINE, module);
        let before = length(module);
        runner.run_sparing(tolerance, WITHIN_FUNCTIONS, module);
        if before.saturating_sub(length(module)) <= if is_small { 0 } else { before / WORTHWHILE } {
            break;
        }
        runner.run_all(&[&DIRECT_CALLS, &DCE, &GLOBALS, &SUMMARIZE], module);
    }
    runner.run_sparing(tolerance, WITHIN_FUNCTIONS, module);
    runner.run_all(&[&PEEPHOLE, &DUPLICATES], module);
    // A compressor does the work of these two for less.
    if for_size && is_raw {
        runner.run_all(&[&OUTLINE, &SHARE_CONSTANTS], module);
    }
    runner.run_all(&[&PACK_PASSIVE, &STACK], module);
    if is_raw {
        runner.run(&COALESCE, module);
    }
    runner.run_all(&[&POLISH, &DCE, &NEST_GLOBALS, &LAYOUT], module);
    if !is_raw {
        runner.run(&RENUMBER, module);
    }
    runner.run_all(&[&PACK_DATA, &PACK_TABLE], module);
}
