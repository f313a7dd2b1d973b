//! The order in which passes run.

use crate::catalogue::*;
use crate::{Level, Runner};
use ir::Module;

static VALUES: &[&Pass] = &[&PROPAGATE, &SINK, &COALESCE, &PEEPHOLE];
static CONTROL: &[&Pass] = &[&BRANCHES, &IFS, &PEEPHOLE, &REORDER, &TAILS];

/// Folds constants within and across functions, and removes what that leaves dead. Symbolic addresses stay symbolic.
/// Returns whether anything changed.
pub fn simplify(module: &mut Module, runner: &mut Runner) -> bool {
    let passes = [&GLOBALS, &PROPAGATE, &PEEPHOLE, &BRANCHES, &DIRECT_CALLS, &DCE, &SUMMARIZE, &SIGNATURES];
    runner.run_all(&passes, module)
}

/// Makes the module as small as the level allows, and ready to be written.
pub fn minify(module: &mut Module, runner: &mut Runner) {
    let for_size = runner.settings.level == Level::Size;
    runner.run_all(&[&DCE, &DUPLICATES, &DCE, &GLOBALS, &SUMMARIZE, &PEEPHOLE], module);
    runner.run_all(VALUES, module);
    runner.run_all(CONTROL, module);
    for round in 0..2 {
        runner.run_all(&[&DIRECT_CALLS, &DUPLICATES, &DCE, &SUMMARIZE, &SIGNATURES], module);
        if for_size && round == 0 {
            runner.run(&SIMILAR, module);
        }
        runner.run_all(&[&INLINE, &DCE, &GLOBALS, &PEEPHOLE, &SINK], module);
        runner.run_all(VALUES, module);
        runner.run_all(CONTROL, module);
    }
    runner.run_all(CONTROL, module);
    runner.run_all(&[&SINK, &REUSE, &COALESCE, &PEEPHOLE, &BRANCHES, &IFS, &PEEPHOLE, &DUPLICATES, &DCE], module);
    runner.run_all(&[&POLISH, &LAYOUT, &PACK_DATA, &PACK_TABLE], module);
}
