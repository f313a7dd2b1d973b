//! Passes over the whole module.

pub(crate) mod dce;
