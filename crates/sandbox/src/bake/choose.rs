//! Picks the moment to bake by an estimate of the result, since optimizing every candidate would take too long.

use super::estimate::{MAX_COMPRESSION, behind_finished_guards, live_price};
use super::timeline::Timeline;
use crate::run::recording::{Event, Moment};
use crate::state::State;
use analysis::cost::Model;
use ir::*;

/// When size comes first, work saved still breaks a near tie: a byte for each 64 instructions, up to 16 bytes.
const INSTRUCTIONS_PER_TIE_BYTE: u64 = 64;
const MAX_TIE_BYTES: u64 = 16;
/// A cut that saves no work to speak of has to save more bytes than the estimate may be off by.
const MARGIN: usize = 32;

#[derive(Default)]
pub(crate) struct Choice {
    /// Nothing if the module is best left as it is.
    pub moment: Option<usize>,
    pub growth: i64,
    /// The last moment that the output can express.
    pub latest: Option<usize>,
    /// The instructions that baking that moment would save besides.
    pub unbaked_work: u64,
    /// Whether a later moment would be picked if start-up time came first.
    pub has_quicker_moment: bool,
}

impl Timeline<'_> {
    pub fn choose(&self, module: &Module) -> Choice {
        if self.recording.moments.is_empty() {
            return Choice::default();
        }
        let mut growths = self.rough_growths(module);
        if module.link.is_some() {
            growths = self.growths_with_link(module, &growths);
        }
        let growth = |at: usize| growths[at];
        let candidates = || (0..self.recording.moments.len()).filter(|&at| growth(at).is_some());

        let is_demanded = |&at: &usize| {
            let moment = &self.recording.moments[at];
            matches!(moment.event, Event::End(_)) && (self.options.strict || self.entries[moment.entry].is_snapshot())
        };
        let demanded = candidates().rfind(is_demanded);
        let totals = self.instructions_until_each(module);
        let cost = |at: usize| {
            let saved = match self.options.start_up_first {
                true => totals[at],
                false => self.model().code((totals[at] / INSTRUCTIONS_PER_TIE_BYTE).min(MAX_TIE_BYTES) as usize) as u64,
            };
            let moment = &self.recording.moments[at];
            let is_idle = matches!(moment.event, Event::Cut(_)) && moment.saved(module) < INSTRUCTIONS_PER_TIE_BYTE;
            growth(at).unwrap_or(0) - saved as i64 + if is_idle { self.model().code(MARGIN) as i64 } else { 0 }
        };
        let best = candidates().filter(|&at| Some(at) >= demanded).rev().min_by_key(|&at| cost(at));
        let moment = best.filter(|&at| demanded.is_some() || cost(at) <= 0);
        let (latest, chosen_growth) = (candidates().next_back(), moment.and_then(growth).unwrap_or(0));
        let more_work = |at: usize| totals[at].saturating_sub(moment.map_or(0, |moment| totals[moment]));
        let is_quicker = |at: usize| {
            let more_bytes = (growth(at).unwrap_or(0) - chosen_growth).max(0) as u64;
            more_work(at) > more_bytes * if self.model() == Model::Raw { 1 } else { MAX_COMPRESSION as u64 }
        };
        let has_quicker_moment = candidates().any(is_quicker);
        Choice { moment, growth: chosen_growth, latest, unbaked_work: latest.map_or(0, more_work), has_quicker_moment }
    }

    /// Link facts free far more than calls alone show. So this bakes the likeliest moments, and drops the others.
    fn growths_with_link(&self, module: &Module, rough: &[Option<i64>]) -> Vec<Option<i64>> {
        let candidates = || (0..rough.len()).filter(|&at| rough[at].is_some());
        let is_end = |&at: &usize| matches!(self.recording.moments[at].event, Event::End(_));
        let (smallest, latest) = (candidates().rev().min_by_key(|&at| rough[at]), candidates().next_back());
        let likely: Vec<_> = candidates().filter(is_end).chain(smallest).chain(latest).collect();
        let is_forced = |&at: &usize| is_end(&at) && self.entries[self.recording.moments[at].entry].is_snapshot();
        if latest.iter().all(is_forced) {
            return rough.to_vec();
        }
        let size = |module: &Module, state: &State| {
            let memories = self.knowledge.initial.memories.first().zip(state.memories.first());
            let guarded = memories.map(|(old, new)| behind_finished_guards(module, &old.bytes, &new.bytes));
            live_price(module, &guarded.unwrap_or_default(), self.model()) as i64
        };
        let unbaked = size(module, &self.knowledge.initial);
        let growth = |at: usize| {
            let mut baked = module.clone();
            self.bake(&mut baked, at);
            size(&baked, &self.recording.moments[at].state) - unbaked
        };
        (0..rough.len()).map(|at| likely.contains(&at).then(|| growth(at))).collect()
    }

    fn instructions_until_each(&self, module: &Module) -> Vec<u64> {
        let total = |finished: &mut u64, moment: &Moment| {
            let total = *finished + moment.saved(module);
            if matches!(moment.event, Event::End(_)) && !self.stays_as_code(moment.entry) {
                *finished = total;
            }
            Some(total)
        };
        self.recording.moments.iter().scan(0, total).collect()
    }
}
