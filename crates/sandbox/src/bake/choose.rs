//! Picks the moment to bake by an estimate of the result, since optimizing every candidate would take too long.

use super::estimate::live_size;
use super::patch::MAX_CODE;
use super::snapshot::SEGMENT_OVERHEAD;
use super::timeline::Timeline;
use crate::prepare::reach::{Reach, constant_size, encoded_size};
use crate::run::recording::{Event, Frame, Moment};
use crate::state::State;
use crate::state::value::Value;
use ir::*;
use rustc_hash::FxHashMap;

/// The guard against a second call, with its global.
const GUARD_SIZE: usize = 20;
/// Leaving zeros out of the known bytes of an imported memory costs a fill as well as a segment.
const FILL_OVERHEAD: usize = 20;
/// When size comes first, work saved still breaks a near tie: a byte for each 64 instructions, up to 16 bytes.
const INSTRUCTIONS_PER_TIE_BYTE: u64 = 64;
const MAX_TIE_BYTES: u64 = 16;
/// A cut that saves no work to speak of has to save more bytes than the estimate may be off by.
const MARGIN: i64 = 32;

#[derive(Default)]
pub(crate) struct Choice {
    /// Nothing if the module is best left as it is.
    pub moment: Option<usize>,
    pub growth: i64,
    /// The last moment that the output can express.
    pub latest: Option<usize>,
}

impl Timeline<'_> {
    pub fn choose(&self, module: &Module) -> Choice {
        if self.recording.moments.is_empty() {
            return Choice::default();
        }
        let state_sizes = self.state_sizes(module);
        let (code_sizes, unbaked_code) = self.code_sizes(module, &state_sizes);
        let unbaked = unbaked_code + self.size_of_state(module, &self.knowledge.initial).unwrap_or(0);
        let growth = |at: usize| Some((state_sizes[at]? + code_sizes[at]) as i64 - unbaked as i64);
        let mut growths: Vec<_> = (0..self.recording.moments.len()).map(growth).collect();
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
                false => (totals[at] / INSTRUCTIONS_PER_TIE_BYTE).min(MAX_TIE_BYTES),
            };
            let moment = &self.recording.moments[at];
            let is_idle = matches!(moment.event, Event::Cut(_)) && moment.saved(module) < INSTRUCTIONS_PER_TIE_BYTE;
            growth(at).unwrap_or(0) - saved as i64 + if is_idle { MARGIN } else { 0 }
        };
        let best = candidates().filter(|&at| Some(at) >= demanded).rev().min_by_key(|&at| cost(at));
        let moment = best.filter(|&at| demanded.is_some() || cost(at) <= 0);
        Choice { moment, growth: moment.and_then(growth).unwrap_or(0), latest: candidates().next_back() }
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
            let (code, data) = live_size(module, memories.map(|(old, new)| [&old.bytes, &new.bytes]), SEGMENT_OVERHEAD);
            (optimized(code) + data) as i64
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

    /// For each moment that the output can begin at, the size of its state, whether initial or written by code.
    fn state_sizes(&self, module: &Module) -> Vec<Option<usize>> {
        let mut sizes = vec![None; self.recording.moments.len()];
        let (mut earlier_code, mut earlier_data) = (0, 0);
        for (at, moment) in self.recording.moments.iter().enumerate() {
            let patch = self.patch(at).filter(|patch| {
                patch.globals.iter().all(|&(id, value)| value.is_expressible(module.globals[id].ty.content_type))
            });
            let size = patch.filter(|_| self.is_expressible(module, moment)).map(|patch| patch.size(module));
            let size =
                size.map(|(code, data)| (earlier_code + code, earlier_data + data)).filter(|size| size.0 < MAX_CODE);
            match (&moment.event, size) {
                (Event::Cut(_), _) => {}
                (_, None) => break,
                (Event::Replay(_, args), Some((code, data))) => {
                    (earlier_code, earlier_data) = (code + 2 + values_size(args), data)
                }
                (Event::End(_), Some(size)) => (earlier_code, earlier_data) = size,
            }
            if let Some((code, data)) = size.filter(|_| self.can_begin_at(module, at)) {
                sizes[at] = self.size_of_state(module, &self.initial_state(at)).map(|state| state + code + data);
            }
        }
        sizes
    }

    fn can_begin_at(&self, module: &Module, at: usize) -> bool {
        let moment = &self.recording.moments[at];
        let is_between_nested = self.nesting.is_some_and(|nesting| {
            let inner_has_results = !module.signature_of(self.entries[nesting.inner].func).results().is_empty();
            let is_past_first = moment.entry >= nesting.inner.min(nesting.outer);
            is_past_first
                && (!self.bakes_nested(at) || (inner_has_results && self.recording.end_of(nesting.inner).is_none()))
        });
        let is_unwritable_snapshot =
            self.is_written_by_code(at) && self.entries[..=moment.entry].iter().any(|entry| entry.is_snapshot());
        !(matches!(moment.event, Event::Replay(..))
            || moment.has_open_files
            || self.stays_as_code(moment.entry)
            || is_between_nested
            || is_unwritable_snapshot)
    }

    fn is_expressible(&self, module: &Module, moment: &Moment) -> bool {
        let all =
            |types: &[ValType], values: &[Value]| values.iter().zip(types).all(|(value, &ty)| value.is_expressible(ty));
        match &moment.event {
            Event::Replay(func, args) => all(module.signature_of(*func).params(), args),
            Event::End(results) => all(module.signature_of(self.entries[moment.entry].func).results(), results),
            Event::Cut(frames) => frames.iter().all(|frame| {
                let types = frame.site.locals.iter().map(|&local| module.bodies[frame.func].locals[local]);
                frame.values.iter().zip(types).all(|(value, ty)| value.is_expressible(ty))
            }),
        }
    }

    /// Nothing if it cannot be an initial state.
    fn size_of_state(&self, module: &Module, state: &State) -> Option<usize> {
        let mut size = 0;
        for (image, initial) in state.memories.iter().zip(&self.knowledge.initial.memories) {
            size += match image.known.as_ref().map(|known| known.count_runs()) {
                None => image.bytes.size_as_segments(SEGMENT_OVERHEAD),
                Some(runs) if runs > self.options.segment_limit() && !image.has_same_contents(initial) => return None,
                Some(runs) => {
                    let with_fills = image.bytes.size_as_segments(FILL_OVERHEAD);
                    with_fills.saturating_sub(FILL_OVERHEAD * runs) + SEGMENT_OVERHEAD * runs
                }
            };
        }
        for (id, global) in module.globals.iter() {
            let (value, ty) = (state.globals[id], global.ty.content_type);
            size += value.is_expressible(ty).then(|| values_size(&[value]))?;
        }
        for (id, table) in module.tables.iter().filter(|&(id, _)| state.tables[id] != self.knowledge.initial.tables[id])
        {
            let changed = state.tables[id]
                .iter()
                .zip(self.knowledge.initial.tables[id].iter().chain(std::iter::repeat(&Value::NULL)));
            for (value, _) in changed.filter(|(new, old)| new != old) {
                size += value.is_expressible(table.ty.element_type.into()).then_some(2)?;
            }
        }
        Some(size)
    }

    /// The size of the code that stays if each moment is baked, and if none is.
    ///
    /// An earlier moment leads to all that a later one does, so one search serves all, going backwards.
    fn code_sizes(&self, module: &Module, state_sizes: &[Option<usize>]) -> (Vec<usize>, usize) {
        let mut reach = Reach::of_host(module, &self.knowledge.outlines, self.entries);
        let mut tails = FxHashMap::default();
        let mut sizes = vec![0; self.recording.moments.len()];
        let mut unbaked: Vec<_> = (0..self.entries.len()).collect();
        for (at, moment) in self.recording.moments.iter().enumerate().rev().filter(|&(at, _)| state_sizes[at].is_some())
        {
            let is_baked = |entry: usize| {
                let is_nested = self.nesting.is_some_and(|nesting| entry == nesting.inner || entry == nesting.outer);
                if is_nested { self.bakes_nested(at) } else { entry <= moment.entry && !self.stays_as_code(entry) }
            };
            unbaked
                .extract_if(.., |entry| !is_baked(*entry))
                .for_each(|entry| reach.add_func(self.entries[entry].func));
            if let Event::Cut(frames) = &moment.event {
                sizes[at] = if self.entries[moment.entry].is_start_function() { 0 } else { GUARD_SIZE };
                for (depth, frame) in frames.iter().enumerate() {
                    let tail = tails.entry(frame.func).or_insert_with(|| Tail::new(&module.bodies[frame.func].code));
                    sizes[at] += tail.add(frame, depth + 1 < frames.len(), &mut reach);
                }
            }
            sizes[at] = optimized(sizes[at] + reach.size);
        }
        unbaked.into_iter().for_each(|entry| reach.add_func(self.entries[entry].func));
        (sizes, optimized(reach.size))
    }
}

/// What the optimizer typically leaves of a compiler's code.
fn optimized(code_size: usize) -> usize {
    code_size * 7 / 8
}

fn values_size(values: &[Value]) -> usize {
    values.iter().map(|value| constant_size(value.0 as i64)).sum()
}

/// The code of one function from any position on.
struct Tail<'a> {
    code: &'a [Op],
    /// The size from each position on, for the positions that have been searched, last first.
    sizes: Vec<usize>,
}

impl<'a> Tail<'a> {
    fn new(code: &'a [Op]) -> Tail<'a> {
        Tail { code, sizes: vec![0] }
    }

    /// Adds what the residual of `frame` leads to, and returns its size.
    fn add(&mut self, frame: &Frame, is_in_call: bool, reach: &mut Reach) -> usize {
        let start = frame.site.at + usize::from(is_in_call);
        let unsearched = self.code.get(start..self.code.len() + 1 - self.sizes.len()).unwrap_or_default();
        reach.add_code(unsearched);
        for &op in unsearched.iter().rev() {
            self.sizes.push(self.sizes[self.sizes.len() - 1] + encoded_size(op));
        }
        self.sizes[self.code.len() - start] + values_size(&frame.values)
    }
}
