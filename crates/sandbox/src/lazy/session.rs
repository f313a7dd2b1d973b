//! Forces statics one after the other on one state, and keeps each that proves independent.

use super::forcing::{Forcer, Touched};
use super::independence::Judge;
use super::reason::Reason;
use super::survey::Static;
use crate::state::State;
use std::ops::Range;

/// What only a call of its address suggests to be a static may well be the program's main work.
const FUEL_OF_A_GUESS: u64 = 100_000_000;
/// Statics that force each other nest no deeper than this.
const MAX_NESTING: usize = 32;

#[derive(Clone)]
pub(super) enum Outcome {
    Untried,
    Running,
    Forced,
    /// With whether the run showed it to be a lazy static.
    Left(Reason, bool),
}

pub(super) struct Session<'a, 'm, 't> {
    pub statics: &'a [Static<'m>],
    pub forcer: Forcer<'a, 't>,
    pub judge: Judge<'a>,
    /// Parallel to `statics`.
    pub outcomes: Vec<Outcome>,
}

impl Session<'_, '_, '_> {
    pub fn force_all(&mut self) {
        (0..self.statics.len()).for_each(|index| self.settle(index, 0));
    }

    fn settle(&mut self, index: usize, nesting: usize) {
        if !matches!(self.outcomes[index], Outcome::Untried) {
            return;
        }
        self.outcomes[index] = Outcome::Running;
        self.outcomes[index] = loop {
            let (before, mut touched) = (self.forcer.trial.state(), Touched::default());
            let this = &self.statics[index];
            let fuel = if this.candidate.is_telling() { u64::MAX } else { FUEL_OF_A_GUESS };
            let run = self.forcer.force(&this.probes, &this.extent, fuel, &mut touched);

            // The statics that it forces go first, each on its own terms.
            let is_forced = |&other: &usize| other != index && touched.written.overlaps(&self.statics[other].extent);
            let inner: Vec<_> = (0..self.statics.len()).filter(is_forced).collect();
            let is_untried = |&other: &usize| matches!(self.outcomes[other], Outcome::Untried);
            if inner.iter().any(is_untried) && nesting < MAX_NESTING {
                self.forcer.trial.restore(&before);
                inner.iter().for_each(|&other| self.settle(other, nesting + 1));
                continue;
            }

            let is_lazy = run.is_ok() || self.was_running(index, &run, &touched);
            match run.and_then(|()| self.admit(index, &inner, &touched, &before)) {
                Ok(()) => break Outcome::Forced,
                Err(reason) => {
                    self.forcer.trial.restore(&before);
                    break Outcome::Left(reason, is_lazy);
                }
            }
        };
    }

    /// Whether a run that stopped had marked its guard, as Rust's `Once` does before it calls the initializer.
    fn was_running(&self, index: usize, run: &Result<(), Reason>, touched: &Touched) -> bool {
        let this = &self.statics[index];
        let marked: Vec<_> = touched.written.within(this.extent.clone()).collect();
        let is_mark = |bytes: &Range<u64>| bytes.end - bytes.start <= 4 && touched.read.covers(bytes);
        let is_field = marked.first().is_some_and(|bytes| *bytes != this.extent);
        this.is_rust && is_field && matches!(run, Err(Reason::Stopped(..))) && marked.iter().all(is_mark)
    }

    fn admit(&mut self, index: usize, inner: &[usize], touched: &Touched, before: &State) -> Result<(), Reason> {
        let is_refused = |&&other: &&usize| {
            matches!(self.outcomes[other], Outcome::Left(Reason::Kept | Reason::DoesNotPay | Reason::MayBeReset, _))
        };
        if let Some(&other) = inner.iter().find(is_refused) {
            return Err(Reason::Needs(self.statics[other].guard()));
        }
        let this = &self.statics[index];
        let blocks = self.judge.blocks_after(touched, &self.forcer.trial.state())?;
        if let Some(objects) = self.judge.written_without_seed(touched)
            && self.forcer.holds_stack_address(&this.probes[0], before, touched, &blocks, &objects)
        {
            return Err(Reason::HoldsStackAddress);
        }
        let verdict =
            self.judge.admit(this.guard(), &mut this.unforced.borrow_mut(), touched, blocks, self.forcer.trial, before);
        let is_left = |&&other: &&usize| {
            let Static { candidate, name, .. } = &self.statics[other];
            matches!(self.outcomes[other], Outcome::Left(..)) && candidate.is_telling() && *name != this.name
        };
        match (verdict, inner.iter().find(is_left)) {
            (Err(Reason::Writes(..)), Some(&other)) => Err(Reason::Needs(self.statics[other].guard())),
            (verdict, _) => verdict,
        }
    }
}
