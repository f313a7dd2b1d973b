//! Passes over one function at a time.

pub(crate) mod branches;
pub(crate) mod casts;
pub(crate) mod coalesce;
pub(crate) mod defaults;
pub(crate) mod ifs;
pub(crate) mod peephole;
pub(crate) mod polish;
pub(crate) mod propagate;
pub(crate) mod prune;
pub(crate) mod reorder;
pub(crate) mod sink;
pub(crate) mod stack;
pub(crate) mod tails;
