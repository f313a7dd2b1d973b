//! The first phase: finds the start-up entries, and what the build knows and may grant before any of them runs.

pub(crate) mod barriers;
pub(crate) mod entries;
pub(crate) mod grants;
pub(crate) mod host_bytes;
mod host_globals;
pub(crate) mod imports;
pub(crate) mod knowledge;
