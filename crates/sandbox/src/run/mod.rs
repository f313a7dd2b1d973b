//! The third phase: runs the copy in wasmi, and records the moments at which start-up could be cut.

pub(crate) mod instance;
pub(crate) mod machine;
mod providers;
pub(crate) mod recorder;
pub(crate) mod recording;
mod tracer;
#[cfg_attr(feature = "wasi", path = "wasi/system.rs")]
#[cfg_attr(not(feature = "wasi"), path = "wasi/absent.rs")]
mod wasi;
