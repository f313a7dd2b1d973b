//! Facts about a module, for the sandbox and the passes. Nothing here changes one.

pub mod body;
pub mod calls;
pub mod cost;
pub mod flow;
pub mod liveness;
