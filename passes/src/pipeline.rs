//! The order in which passes run.

use crate::catalogue::*;
use crate::{Level, Runner};
use ir::Module;

static CONTROL: &[&Pass] = &[&BRANCHES, &IFS, &PEEPHOLE, &REORDER, &TAILS];

/// Folds constants within and across functions, and removes what that leaves dead. Symbolic addresses stay symbolic.
/// Returns whether anything changed.
pub fn simplify(module: &mut Module, runner: &mut Runner) -> bool {
    runner.run_all(&[&GLOBALS, &PROPAGATE, &PEEPHOLE, &BRANCHES, &DIRECT_CALLS, &DCE, &SUMMARIZE, &SIGNATURES], module)
}

/// Makes the module as small as the level allows, and ready to be written.
pub fn minify(module: &mut Module, runner: &mut Runner) {
    runner.run_all(&[&DCE, &GLOBALS, &SUMMARIZE, &DUPLICATES, &PEEPHOLE], module);
    across_functions(module, runner);
    runner.run(&BRANCHES, module);
    within_functions(module, runner);
    runner.run_all(&[&DIRECT_CALLS, &DUPLICATES, &DCE, &GLOBALS, &SUMMARIZE], module);
    across_functions(module, runner);
    within_functions(module, runner);
    within_functions(module, runner);
    runner.run_all(&[&PEEPHOLE, &DUPLICATES, &STACK], module);
    if runner.settings.level == Level::Size {
        runner.run_all(&[&OUTLINE, &SHARE_CONSTANTS], module);
    }
    runner.run_all(&[&POLISH, &DCE, &LAYOUT, &PACK_DATA, &PACK_TABLE], module);
}

fn across_functions(module: &mut Module, runner: &mut Runner) {
    runner.run(&SIGNATURES, module);
    if runner.settings.level == Level::Size {
        runner.run(&SIMILAR, module);
    }
    runner.run(&INLINE, module);
}

fn within_functions(module: &mut Module, runner: &mut Runner) {
    runner.rerun_all(&[&SINK, &PROPAGATE, &PEEPHOLE], module);
    runner.rerun_all(CONTROL, module);
    runner.rerun_all(&[&SINK, &COALESCE, &PEEPHOLE], module);
    runner.rerun_all(CONTROL, module);
}
