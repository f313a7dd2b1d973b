//! Finds lazy statics by their shape, and tells what may run before one is forced.
//!
//! A *site* is code that forces a static: a test of its guard together with the slow path, or a call that is given
//! its address and nothing but constants. What is found here is only likely to be one. Running it decides.
//!
//! This assumes link facts and one thread: an object or a stack frame is reached only from its own address.

mod force;
mod function;
mod mentions;
mod paths;
mod reader;
mod sites;
mod unforced;

pub use force::{Closure, Force, FrameUse, Inline, Slot};
pub use function::Known;
pub use mentions::Mentions;
pub use sites::{Candidate, Site, Test, candidates, loaded};
pub use unforced::{EarlyUse, Unforced};
