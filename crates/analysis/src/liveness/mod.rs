//! Which items, data objects and table slots the host can reach or observe, and through what.
//!
//! In any module, an entry of a private table is dead if no live call has its type. With link facts, a slot or an
//! object is dead unless live code or data takes its address, and so is a virtual function that no live call can load.
//!
//! It assumes that an object or a slot is reached only from an op or a pointer that has its symbol, or is pinned.

mod entries;
mod found;
mod search;
mod virtual_calls;
mod vtables;

pub use found::{Liveness, Node, Reason, Unreachable};
