//! Passes over the whole module.

pub(crate) mod dce;
pub(crate) mod pack_data;
pub(crate) mod pack_table;
