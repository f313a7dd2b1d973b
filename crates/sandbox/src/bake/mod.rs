//! The last phase: picks the moment of a recording that pays best, and rewrites the module to begin there.

mod blocks;
pub(crate) mod choose;
pub(crate) mod estimate;
pub(crate) mod exports;
mod growth;
mod patch;
pub(crate) mod plan;
pub(crate) mod relink;
pub(crate) mod residual;
pub(crate) mod scrub;
pub(crate) mod snapshot;
pub(crate) mod timeline;
