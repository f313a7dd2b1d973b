//! A rough price for baking each moment of a run: the code that calls still reach, and the state.

use super::estimate::{data_price, optimized};
use super::patch::MAX_CODE;
use super::timeline::Timeline;
use crate::run::recording::{Event, Frame, Moment};
use crate::state::value::Value;
use crate::state::{Image, State};
use analysis::calls::Reach;
use analysis::cost::{self, Model};
use ir::*;
use rustc_hash::FxHashMap;

/// The guard against a second call, with its global.
const GUARD_SIZE: usize = 20;
/// Leaving zeros out of the known bytes of an imported memory costs a fill as well as a segment.
const FILL_OVERHEAD: usize = 20;

impl Timeline<'_> {
    /// What baking each moment adds to the module. Nothing where the output cannot begin.
    pub(super) fn rough_growths(&self, module: &Module) -> Vec<Option<i64>> {
        let state_growths = self.state_growths(module);
        let (code_sizes, unbaked_code) = self.code_sizes(module, &state_growths);
        let price = |size: usize| self.model().code(size) as i64;
        let growth = |(state, code): (Option<i64>, usize)| Some(state? + price(code) - price(unbaked_code));
        state_growths.into_iter().zip(code_sizes).map(growth).collect()
    }

    /// Where start-up time comes first, a byte costs the time that it takes to load.
    pub(super) fn model(&self) -> Model {
        let is_for_size = self.options.puts_size_first() && !self.entries.iter().any(|entry| entry.is_snapshot());
        if is_for_size { self.options.model } else { Model::Raw }
    }

    /// For each moment that the output can begin at, what its state adds, whether initial or written by code.
    fn state_growths(&self, module: &Module) -> Vec<Option<i64>> {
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
                sizes[at] = self
                    .growth_of_state(module, &self.initial_state(at))
                    .map(|state| state + self.model().code(code + data) as i64);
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
    fn growth_of_state(&self, module: &Module, state: &State) -> Option<i64> {
        let (initial, mut growth) = (&self.knowledge.initial, 0);
        for (image, old) in state.memories.iter().zip(&initial.memories) {
            growth += self.growth_of_memory(old, image)?;
        }
        for (id, global) in module.globals.iter() {
            let (old, new) = (initial.globals[id], state.globals[id]);
            if !new.is_expressible(global.ty.content_type) {
                return None;
            }
            growth += new.size() as i64 - old.size() as i64;
        }
        for (id, table) in module.tables.iter().filter(|&(id, _)| state.tables[id] != initial.tables[id]) {
            let old_slots = initial.tables[id].iter().chain(std::iter::repeat(&Value::NULL));
            for (value, _) in state.tables[id].iter().zip(old_slots).filter(|(new, old)| new != old) {
                growth += value.is_expressible(table.ty.element_type.into()).then_some(2)?;
            }
        }
        Some(growth)
    }

    fn growth_of_memory(&self, old: &Image, new: &Image) -> Option<i64> {
        let model = self.model();
        let with_overhead = |overhead: usize| {
            let price = |page: &[u8]| {
                let (mut bytes, mut headers) = (Vec::new(), 0);
                for run in nonzero_runs(page, overhead.max(model.most_zeros_kept())) {
                    // A run at the start of a page is likely to continue the one before.
                    headers += overhead.min(run.start);
                    bytes.extend(&page[run]);
                }
                // A page alone compresses worse than it does among the others.
                let price = data_price(&bytes, model);
                headers + if model == Model::Raw { price } else { price * 3 / 4 }
            };
            new.bytes.growth_over(&old.bytes, price)
        };
        let Some((new_known, old_known)) = new.known.as_ref().zip(old.known.as_ref()) else {
            return Some(with_overhead(model.segment()));
        };
        let (runs, fill) = (new_known.count_runs(), model.code(FILL_OVERHEAD));
        if runs > self.options.segment_limit() && !new.has_same_contents(old) {
            return None;
        }
        // The first nonzero bytes of each known run need a segment, and no fill.
        let added_runs = runs as i64 - old_known.count_runs() as i64;
        Some((with_overhead(fill) - fill as i64 * added_runs).max(0) + model.segment() as i64 * added_runs)
    }

    /// The size of the code that only start-up needs, if each moment is baked and if none is.
    ///
    /// An earlier moment leads to all that a later one does, so one search serves all, going backwards.
    fn code_sizes(&self, module: &Module, state_growths: &[Option<i64>]) -> (Vec<usize>, usize) {
        let mut reach = self.knowledge.reach_of_host(module, self.entries);
        let (mut counted, mut size) = (reach.funcs().len(), 0);
        let mut size_of = |reach: &Reach| {
            size += reach.funcs()[counted..].iter().map(|&func| size_of_func(module, func)).sum::<usize>();
            counted = reach.funcs().len();
            size
        };
        let mut tails = FxHashMap::default();
        let mut sizes = vec![0; self.recording.moments.len()];
        let mut unbaked: Vec<_> = (0..self.entries.len()).collect();
        for (at, moment) in
            self.recording.moments.iter().enumerate().rev().filter(|&(at, _)| state_growths[at].is_some())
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
                    let tail = tails.entry(frame.func).or_insert_with(|| Tail::new(module, frame.func));
                    sizes[at] += tail.add(frame, depth + 1 < frames.len(), &mut reach);
                }
            }
            sizes[at] = optimized(sizes[at] + size_of(&reach));
        }
        unbaked.into_iter().for_each(|entry| reach.add_func(self.entries[entry].func));
        (sizes, optimized(size_of(&reach)))
    }
}

/// With the passive segments that it copies.
fn size_of_func(module: &Module, func: FuncId) -> usize {
    let body = &module.bodies[func];
    let copied = |op: &Op| if let Op::MemoryInit(data, _) = *op { module.datas[data].bytes.len() } else { 0 };
    cost::FUNCTION + cost::code(module, body, &body.code) + body.code.iter().map(copied).sum::<usize>()
}

fn values_size(values: &[Value]) -> usize {
    values.iter().map(|value| value.size()).sum()
}

/// The code of one function from any position on.
struct Tail<'a> {
    module: &'a Module,
    body: &'a Body,
    /// The size from each position on, for the positions that have been searched, last first.
    sizes: Vec<usize>,
}

impl<'a> Tail<'a> {
    fn new(module: &'a Module, func: FuncId) -> Tail<'a> {
        Tail { module, body: &module.bodies[func], sizes: vec![0] }
    }

    /// Adds what the residual of `frame` leads to, and returns its size.
    fn add(&mut self, frame: &Frame, is_in_call: bool, reach: &mut Reach) -> usize {
        let start = frame.site.at + usize::from(is_in_call);
        let unsearched = self.body.code.get(start..self.body.code.len() + 1 - self.sizes.len()).unwrap_or_default();
        reach.add_code(unsearched);
        for &op in unsearched.iter().rev() {
            self.sizes.push(self.sizes[self.sizes.len() - 1] + cost::op(self.module, self.body, op));
        }
        self.sizes[self.body.code.len() - start] + values_size(&frame.values)
    }
}
