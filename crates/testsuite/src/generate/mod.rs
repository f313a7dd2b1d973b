//! Modules made from a seed. All of them end, and behave the same on every run.

mod program;
mod smith;

use crate::Engine;
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Generator {
    /// Programs that compute, shaped like a compiler's output.
    Program,
    /// wasm-smith's modules, which use every instruction but soon trap.
    Smith,
}

impl Generator {
    /// A module with the proposals that `engine` runs. wasm-smith sometimes gives up.
    pub fn generate(self, seed: u64, engine: Engine) -> Option<Vec<u8>> {
        let rng = Rng::with_seed(seed);
        match self {
            Generator::Program => Some(program::generate(rng, engine)),
            Generator::Smith => smith::generate(rng, engine),
        }
    }
}
