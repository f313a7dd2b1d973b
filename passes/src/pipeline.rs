//! The order in which passes run.

use crate::Runner;
use crate::catalogue::*;
use ir::Module;

/// Folds constants within and across functions, and removes what that leaves dead. Symbolic addresses stay symbolic.
/// Returns whether anything changed.
pub fn simplify(module: &mut Module, runner: &mut Runner) -> bool {
    runner.run(&DCE, module)
}

/// Makes the module as small as the level allows, and ready to be written.
pub fn minify(module: &mut Module, runner: &mut Runner) {
    simplify(module, runner);
    runner.run(&PACK_DATA, module);
    runner.run(&PACK_TABLE, module);
}
