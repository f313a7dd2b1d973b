//! Passes over the whole module.

pub(crate) mod dce;
pub(crate) mod direct_calls;
pub(crate) mod duplicates;
pub(crate) mod globals;
pub(crate) mod inline;
pub(crate) mod layout;
pub(crate) mod nest_globals;
pub(crate) mod outline;
pub(crate) mod pack_data;
pub(crate) mod pack_passive;
pub(crate) mod pack_table;
pub(crate) mod renumber;
pub(crate) mod share_constants;
pub(crate) mod signatures;
pub(crate) mod similar;
pub(crate) mod summarize;
mod zero_fill;
