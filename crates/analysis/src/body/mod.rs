//! Facts about function bodies, one at a time.

pub mod arguments;
pub mod classes;
pub mod expression;
pub mod fingerprint;
pub mod heat;
pub mod kinship;
pub mod likeness;
pub mod live_locals;
pub mod paths;
pub mod shape;
pub mod uses;
pub mod values;
mod webs;
