//! The frames that are at sites, and what has been spent on keeping cuts.

use super::recording::Frame;
use crate::lower::sites::Site;
use ir::FuncId;
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub(super) struct Tracer<'a> {
    pub sites: &'a FxHashMap<FuncId, Vec<Arc<Site>>>,
    /// With their depths. A tail call leaves the depth as it is.
    pub frames: Vec<(usize, Arc<Frame>)>,
    pub activations: FxHashMap<FuncId, u32>,
    pub scanned: u64,
    /// The entry and the instruction count at which the budgets start afresh.
    pub focus: Option<(usize, u64)>,
    /// The instructions that the entry had run at its last cut.
    pub last_cut: u64,
    pub untraced: Option<FuncId>,
}

impl<'a> Tracer<'a> {
    pub fn new(sites: &'a FxHashMap<FuncId, Vec<Arc<Site>>>, focus: Option<(usize, u64)>) -> Self {
        let (frames, activations) = Default::default();
        Tracer { sites, frames, activations, scanned: 0, focus, last_cut: 0, untraced: None }
    }
}
