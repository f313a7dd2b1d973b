//! The optimization passes. Each is one file, and can run alone by name.

mod catalogue;
mod function;
pub mod linked;
mod module;
mod pipeline;
mod runner;
mod settings;

pub use catalogue::{PASSES, Pass};
pub use module::pack_data::advice;
pub use pipeline::{minify, simplify};
pub use runner::{Allowance, FuncPanic, Observer, Runner};
pub use settings::{Inlining, Level, Settings};
