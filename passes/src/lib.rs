//! The optimization passes. Each is one file, and can run alone by name.

mod catalogue;
mod function;
pub mod linked;
mod module;
mod pipeline;
mod runner;

pub use catalogue::{PASSES, Pass};
pub use pipeline::{minify, simplify};
pub use runner::{Allowance, FuncPanic, Level, Observer, Runner, Settings};
