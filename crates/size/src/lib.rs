//! Where the bytes of a module go, what keeps them there, and how they change.

mod compress;
mod sections;

pub use compress::Metric;
pub use sections::{Section, section_sizes, sections};
