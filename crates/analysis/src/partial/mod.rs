//! Runs code of which only a part of the input is known: constant arguments, and read-only memory.
//!
//! An op that is not understood gives an unknown value, and may have changed any stack frame.
//!
//! [`Machine::results`] follows the one path of a call that depends on nothing else. [`explore`] follows all paths.

mod arguments;
mod explore;
mod machine;
mod observed;
mod stack;
mod value;

pub use arguments::{Argument, Arguments};
pub use explore::explore;
pub use machine::Machine;
pub use observed::Observed;
