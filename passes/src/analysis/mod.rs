//! What several passes need to know.

pub(crate) mod calls;
pub(crate) mod expression;
pub(crate) mod fingerprint;
pub(crate) mod heat;
pub(crate) mod kinship;
pub(crate) mod likeness;
pub(crate) mod live_locals;
pub(crate) mod paths;
pub(crate) mod shape;
pub(crate) mod values;
pub(crate) mod webs;
