//! The optimization passes. Each is one file, and can run alone by name.

mod catalogue;
mod function;
mod linked;
mod lower;
mod module;
mod pipeline;
mod runner;
mod settings;

pub use catalogue::{PASSES, Pass};
pub use linked::report::Report as MemoryReport;
pub use linked::schedule::{prune, see_through};
pub use module::pack_data::{MOST_SEGMENTS, advice};
pub use pipeline::{minify, simplify};
pub use runner::{Allowance, FuncPanic, Observer, Runner};
pub use settings::{Inlining, Level, Settings};
