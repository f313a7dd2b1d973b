//! The data that a debugger must not be pointed to.

use std::ops::Range;

/// The ranges of memory, in order, whose contents the output may lack.
#[derive(Default)]
pub struct DeadData(pub(crate) Vec<Range<u64>>);
