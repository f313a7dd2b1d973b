//! Where the operands of each op come from, seen through locals and branches.
//!
//! This is static single assignment beside the code. It is built in one sweep, which also follows constant conditions.

mod builder;
mod values;

pub use builder::Evaluate;
pub use values::{Flow, Value, is_within, positions_outside};
