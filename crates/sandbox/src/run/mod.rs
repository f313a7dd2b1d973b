//! The third phase: runs the copy in wasmi, and records the moments at which start-up could be cut.

pub(crate) mod instance;
pub(crate) mod machine;
mod providers;
pub(crate) mod recorder;
pub(crate) mod recording;
mod tracer;
mod wasi;
