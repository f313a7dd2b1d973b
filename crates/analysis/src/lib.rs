//! Facts about a module, for the sandbox and the passes.

pub mod body;
pub mod calls;
pub mod cost;
pub mod fixed_accesses;
pub mod flow;
pub mod lazy;
pub mod liveness;
pub mod partial;
pub mod points_to;
pub mod read_only;
pub mod tables;
