//! The passes that need the linker's relocations.

pub(crate) mod constant_loads;
pub(crate) mod dead_data;
pub(crate) mod idle_free;
mod narrow;
pub(crate) mod points_to;
pub(crate) mod printf;
pub(crate) mod pure_calls;
pub(crate) mod report;
pub(crate) mod schedule;
