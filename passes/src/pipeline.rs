//! The order in which passes run.

use crate::Runner;
use crate::catalogue::*;
use ir::Module;

/// Makes the module as small as the level allows, and ready to be written.
pub fn minify(module: &mut Module, runner: &mut Runner) {
    runner.run(&DCE, module);
}
