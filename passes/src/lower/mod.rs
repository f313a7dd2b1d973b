//! Passes that rewrite the instructions of a proposal, for engines that lack it. They run only on request.

pub(crate) mod copy_fill;
mod helpers;
pub(crate) mod saturation;
pub(crate) mod sign_extension;
