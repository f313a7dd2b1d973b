//! Runs the probes of one static, to show that its sites cannot tell an early force from their own.
//!
//! Each probe runs twice: on the state as it is, and again on what that left. The second run must change nothing, and
//! hand on the same values as the first. And every probe must leave the same state.

use super::probe::{Bench, Probe};
use super::reason::Reason;
use crate::run::recording::Footprint;
use crate::state::State;
use crate::trial::Trial;
use analysis::lazy::EarlyUse;
use ir::FuncId;
use ir::link::{Link, Ranges};
use std::collections::BTreeSet;
use std::ops::Range;

/// A leaf function may use this much below the stack pointer without moving it.
const RED_ZONE: u64 = 128;
/// More than a fast path or the sandbox's own work takes.
const SPARE_FUEL: u64 = 100_000;

/// What all runs of a static's probes touched, their own stack aside.
#[derive(Clone, Default)]
pub(super) struct Touched {
    pub read: Ranges,
    pub written: Ranges,
    /// What the fast paths read.
    pub tested: Ranges,
    /// How many bytes of the stack were used.
    pub depth: u64,
    pub entered: BTreeSet<FuncId>,
    /// Of one force.
    pub instructions: u64,
}

pub(super) struct Forcer<'a, 't> {
    pub trial: &'a mut Trial<'t>,
    pub bench: &'a Bench,
    /// What is left for all statics together.
    pub fuel: u64,
}

impl Forcer<'_, '_> {
    /// After a success the trial holds the forced state. `touched` is filled in either way.
    pub fn force(
        &mut self,
        probes: &[Probe],
        guard: &Range<u64>,
        most_fuel: u64,
        touched: &mut Touched,
    ) -> Result<(), Reason> {
        let start = self.trial.state();
        let mut forced: Option<State> = None;
        for probe in probes {
            self.trial.restore(&start);
            let first = self.run(probe, most_fuel, touched)?;
            let after = self.trial.state();
            if bytes(&after, guard) == bytes(&start, guard) {
                return Err(Reason::Unforced(EarlyUse::In(probe.origin)));
            }
            let second = self.run(probe, first.instructions + SPARE_FUEL, touched).map_err(|reason| match reason {
                Reason::Stopped(..) => Reason::NotLazy,
                _ => reason,
            })?;
            let (settled, stack) = (self.trial.state(), &self.bench.stack);
            if second.written.iter().any(|bytes| bytes.start < stack.start || bytes.end > stack.end) {
                return Err(Reason::NotLazy);
            }
            let is_captured_same = probe.frame.captured.iter().all(|offsets| {
                let place = probe.base + offsets.start..probe.base + offsets.end;
                bytes(&after, &place) == bytes(&settled, &place)
            });
            if after.globals != settled.globals || !is_captured_same || !self.spares_frame(probe, &first, &second) {
                return Err(Reason::Entangled(probe.origin));
            }
            if !self.is_same_memory(forced.get_or_insert(after), &settled) {
                return Err(Reason::Differs(probes[0].origin, probe.origin));
            }
            touched.tested.extend(second.read.iter().filter(|bytes| !stack.contains(&bytes.start)));
            touched.instructions = first.instructions.saturating_sub(second.instructions);
        }
        self.trial.call(self.bench.reset, SPARE_FUEL);
        Ok(())
    }

    /// Whether the forced state holds an address in the stack, which would differ with the moment of the force.
    /// `heap` is what is in use of it.
    ///
    /// A word that looks like one is a number if it stays the same with the probe deeper in the stack. In an object it
    /// may also be a limit, far from the frames that were used.
    pub fn holds_stack_address(
        &mut self,
        probe: &Probe,
        before: &State,
        touched: &Touched,
        heap: &Ranges,
        objects: &Ranges,
    ) -> bool {
        const WORD: u64 = 4;
        let (forced, stack) = (self.trial.state(), self.bench.stack.clone());
        let word = |state: &State, at: u64| {
            let pages = &state.memories[Link::MEMORY].bytes;
            (0..WORD).rev().fold(0, |value, index| value << 8 | u64::from(pages.byte((at + index) as usize)))
        };
        let mut suspects = Vec::new();
        for (places, reach) in [(heap, touched.depth), (objects, (stack.end - stack.start) / 8 * 7)] {
            let written = places.iter().flat_map(|place| touched.written.within(place));
            let words =
                written.flat_map(|bytes| (bytes.start.next_multiple_of(WORD)..bytes.end).step_by(WORD as usize));
            suspects.extend(words.filter(|&at| (stack.end - reach..stack.end).contains(&word(&forced, at))));
        }
        if suspects.is_empty() {
            return false;
        }
        self.trial.restore(before);
        let footprint = self.trial.call(probe.deeper, touched.instructions.saturating_mul(2) + SPARE_FUEL);
        let deeper = self.trial.state();
        self.trial.restore(&forced);
        footprint.stop.is_some() || suspects.iter().any(|&at| word(&deeper, at) != word(&forced, at))
    }

    fn run(&mut self, probe: &Probe, most_fuel: u64, touched: &mut Touched) -> Result<Footprint, Reason> {
        let mut footprint = self.trial.call(probe.func, self.fuel.min(most_fuel));
        self.fuel = self.fuel.saturating_sub(footprint.instructions);
        let stack = &self.bench.stack;
        let own_stack = footprint.deepest.min(stack.end).saturating_sub(RED_ZONE).max(stack.start)..stack.end;
        for (all, new) in [(&mut touched.read, &footprint.read), (&mut touched.written, &footprint.written)] {
            all.extend(new.iter());
            all.remove(own_stack.clone());
        }
        touched.depth = touched.depth.max(own_stack.end - own_stack.start);
        touched.entered.extend(&footprint.entered);
        let is_input = |bytes: Range<u64>| {
            self.has_variable(probe, &bytes) && (footprint.stop.is_some() || !footprint.written.overlaps(&bytes))
        };
        if footprint.entered.contains(&self.bench.missing_argument)
            || (!probe.frame.captures_nothing && footprint.read.iter().any(is_input))
        {
            return Err(Reason::Argument(probe.origin));
        }
        match footprint.stop.take() {
            Some((cause, chain)) => {
                let named = chain.into_iter().map(|func| if func == probe.func { probe.origin } else { func });
                Err(Reason::Stopped(cause, named.collect()))
            }
            None if footprint.deepest < stack.start => Err(Reason::UsesLayout),
            None => Ok(footprint),
        }
    }

    /// The part of `bytes` that is in the probe's frame, as offsets.
    fn in_frame(&self, probe: &Probe, bytes: &Range<u64>) -> Range<u64> {
        let offset = |address: u64| address.clamp(probe.base, self.bench.stack.end) - probe.base;
        offset(bytes.start)..offset(bytes.end)
    }

    fn has_variable(&self, probe: &Probe, bytes: &Range<u64>) -> bool {
        probe.frame.variables.overlaps(&self.in_frame(probe, bytes))
    }

    /// Whether the slow path kept away from its function's variables, and the fast one used only what it captured. In a
    /// loop, it might otherwise find what the slow one left.
    fn spares_frame(&self, probe: &Probe, slow: &Footprint, fast: &Footprint) -> bool {
        let used = |run: &Footprint| Vec::from_iter(run.read.iter().chain(run.written.iter()));
        (probe.frame.captures_nothing || !used(slow).iter().any(|bytes| self.has_variable(probe, bytes)))
            && used(fast).iter().all(|bytes| probe.frame.captured.covers(&self.in_frame(probe, bytes)))
            && !fast.read.iter().any(|bytes| self.has_variable(probe, &bytes))
    }

    /// The stack aside.
    fn is_same_memory(&self, one: &State, other: &State) -> bool {
        let ([one, other], stack) = ([one, other].map(|state| &state.memories[Link::MEMORY]), &self.bench.stack);
        let is_same = |at: usize| stack.contains(&(at as u64)) || one.bytes.byte(at) == other.bytes.byte(at);
        one.size == other.size && one.bytes.differences(&other.bytes).flatten().all(is_same)
    }
}

pub(super) fn bytes(state: &State, range: &Range<u64>) -> Vec<u8> {
    state.memories[Link::MEMORY].bytes.read(range.start as usize..range.end as usize)
}
