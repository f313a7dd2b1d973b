//! Sees through memory: with the linker's relocations, removes the code and data that only dead pointers keep.

mod dead_data;
mod report;

pub use report::Report;

use ir::Module;
use passes::{Pass, Runner};

static DEAD_DATA: Pass = Pass::new("dead-data", "Removes the data objects that nothing can reach", dead_data::run);

/// The passes of this crate. Without link facts they do nothing.
pub static PASSES: &[&Pass] = &[&DEAD_DATA];

/// Simplifies the module with the help of its link facts, if it has any.
pub fn see_through(module: &mut Module, runner: &mut Runner) -> Report {
    let before = Report::before(module);
    if module.link.is_some() {
        passes::simplify(module, runner);
        runner.run(&DEAD_DATA, module);
    }
    before.after(module)
}
