//! A post-link optimizer for WebAssembly. It runs a module's start-up code at build time, turns the state into data
//! segments, removes what start-up alone kept alive, and minifies the rest.
//!
//! ```
//! let input = br#"(module (func $unused) (func (export "answer") (result i32) i32.const 42))"#;
//! let optimized = wasm_preexec::optimize(input, &wasm_preexec::Options::default())?;
//! assert!(optimized.bytes.len() < wasm_preexec::to_binary(input)?.len());
//! # Ok::<(), wasm_preexec::Error>(())
//! ```
//!
//! The library prints nothing and writes no file. Turn off the default `cli` feature to build it without the command
//! line's dependencies.

#![warn(missing_docs)]

mod component;
mod customs;
mod error;
mod growth;
mod input;
mod options;
mod pipeline;
mod plan;
mod report;
mod steps;

pub use debug::{SourceMap, SourceMapError};
pub use error::Error;
pub use input::to_binary;
pub use options::{Inlining, Level, Lowering, Options};
pub use passes::Allowance;
pub use passes::MemoryReport;
pub use plan::Step;
pub use report::{Optimized, Report, SectionChange};
pub use sandbox::{
    Baked, EntryReport, Error as PreexecError, Frozen, LazyStatic, Options as PreexecOptions, Report as PreexecReport,
    Stop,
};
pub use size;
pub use steps::Observer;

/// Optimizes a module or component, given in the binary or the text format.
///
/// The same input and options give the same bytes on any machine. The work runs on rayon's current thread pool.
pub fn optimize(input: &[u8], options: &Options) -> Result<Optimized, Error> {
    optimize_observed(input, options, &mut ())
}

/// Like [`optimize`], and tells `observer` of each step.
pub fn optimize_observed(input: &[u8], options: &Options, observer: &mut dyn Observer) -> Result<Optimized, Error> {
    let input = to_binary(input)?;
    let optimize =
        if wasmparser::Parser::is_component(&input) { component::optimize } else { pipeline::optimize_module };
    let allowed = options.allowed_features()?;
    let mut optimized = optimize(&input, options, observer)?;
    if allowed != ir::FEATURES {
        let checked = wasmparser::Validator::new_with_features(allowed).validate_all(&optimized.bytes);
        checked.map_err(|error| Error::Options(format!("the module needs a disabled feature: {}", error.message())))?;
    }
    optimized.report.compare_sections(&input, &optimized.bytes);
    Ok(optimized)
}
