//! Decides which entries can run, and runs them: again, where that finds more memory or a later cut.

use super::instance::{DEFAULT_FUEL, FIRST_HEADROOM, Instance, Wire};
use super::machine::Machine;
use super::providers;
use super::recording::{Halt, Nesting, Recording};
use super::wasi::System;
use crate::cause::Cause;
use crate::error::Error;
use crate::lower::Lowered;
use crate::lower::lowering::{Lowering, Watch};
use crate::options::Options;
use crate::prepare::barriers;
use crate::prepare::entries::Entry;
use crate::prepare::grants::Grants;
use crate::prepare::imports::Imports;
use crate::prepare::knowledge::Knowledge;
use analysis::calls::Reach;
use ir::*;
use std::collections::VecDeque;
use toolchains::entries::is_asyncified;

/// The ops of the functions that get sites before a run has shown where it stops.
const TRACE_BUDGET: usize = 6000;

/// A second run has to save at least this many instructions.
const WORTH_A_SECOND_RUN: u64 = 500;

pub(crate) struct Recorder<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub knowledge: &'a Knowledge,
    pub entries: &'a [Entry],
    pub imports: &'a Imports,
    pub grants: &'a Grants,
    pub engine: &'a wasmi::Engine,
}

impl Recorder<'_> {
    /// If two entries prove to be nested, it names them, and the run ends with the outer one.
    pub fn record(&self) -> Result<(Recording, Option<Nesting>), Error> {
        let barrier = barriers::first(self.module, self.knowledge, self.entries);
        let barrier = barrier.map(|(position, cause)| Halt::before(position, cause));
        let positions: Vec<_> = (0..barrier.as_ref().map_or(self.entries.len(), |halt| halt.entry)).collect();
        let (mut run, nesting) = match self.nestings(positions.len())[..] {
            [] => (self.run(&positions, None)?, None),
            [nesting] if nesting.outer.max(nesting.inner) < positions.len() => self.run_nested(&positions, nesting)?,
            [nesting, ..] => (self.refuse(usize::from(self.module.start.is_some()), nesting)?, None),
        };
        run.halt = run.halt.or(barrier);
        Ok((run, nesting))
    }

    /// The pairs of which at least one is among the first `count` entries.
    fn nestings(&self, count: usize) -> Vec<Nesting> {
        let exported = || (0..self.entries.len()).filter(|&position| !self.entries[position].is_start_function());
        let inside = |outer: usize| {
            let mut reach = Reach::new(self.module, &self.knowledge.calls);
            reach.add_func(self.entries[outer].func);
            let inners = exported().filter(move |&inner| inner != outer && reach.has(self.entries[inner].func));
            inners.filter(move |&inner| inner.min(outer) < count).map(move |inner| Nesting { outer, inner })
        };
        if exported().count() > 1 { exported().flat_map(inside).collect() } else { Vec::new() }
    }

    /// Runs the entries before `position`, and stops there.
    fn refuse(&self, position: usize, Nesting { outer, inner }: Nesting) -> Result<Recording, Error> {
        let mut run = self.run(&(0..position).collect::<Vec<_>>(), None)?;
        let other = &self.entries[if position == outer { inner } else { outer }];
        run.halt.get_or_insert(Halt::before(position, Cause::Nested(other.name().into())));
        Ok(run)
    }

    /// The host calls either entry. So the inner one's state is baked, and the outer one writes what it would add.
    fn run_nested(&self, positions: &[usize], nesting: Nesting) -> Result<(Recording, Option<Nesting>), Error> {
        let Nesting { outer, inner } = nesting;
        let first = outer.min(inner);
        let has_snapshot = self.entries[first..].iter().any(|entry| entry.is_snapshot());
        let alone = |entry: usize| (0..first).chain([entry]).collect::<Vec<_>>();
        let with_outer = match has_snapshot {
            true => positions.iter().copied().filter(|&position| position != inner).collect(),
            false => alone(outer),
        };
        let mut outer_run = self.run(&with_outer, Some(self.entries[inner].func))?;
        match (outer_run.end_of(outer), outer_run.watched_calls) {
            (Some(_), 0) => return Ok((self.run(positions, None)?, None)),
            (Some(_), 1) if has_snapshot => return Ok((outer_run, Some(nesting))),
            (None, _) if has_snapshot => {
                let halt = outer_run.halt.filter(|halt| halt.entry == first);
                let run = self.refuse(first, nesting)?;
                return Ok((Recording { halt: halt.or(run.halt), ..run }, None));
            }
            (Some(end), 1) if outer_run.pinned.is_none() && self.knowledge.shared.is_none() => {
                let mut run = self.run(&alone(inner), Some(self.entries[outer].func))?;
                if run.halt.is_none() && run.pinned.is_none() {
                    run.pinned = run.end_of(inner);
                    run.frozen.extend(outer_run.frozen.into_iter().map(|(_, frozen)| (0, frozen)));
                    run.moments.push(outer_run.moments.swap_remove(end));
                    return Ok((run, Some(nesting)));
                }
            }
            _ => {}
        }
        Ok((self.refuse(first, nesting)?, None))
    }

    /// A run that has a function to watch keeps no cuts.
    fn run(&self, positions: &[usize], watched: Option<FuncId>) -> Result<Recording, Error> {
        let Some(&first) = positions.first() else { return Ok(Recording::default()) };
        let roots: Vec<_> = positions.iter().map(|&position| self.entries[position].func).collect();
        let mut lowered =
            Lowered::new(Lowering::new(self.module, self.knowledge, self.imports, &roots, Watch::calls_of(watched)));
        let after_snapshots = self.entries.iter().rposition(|entry| entry.is_snapshot()).map_or(0, |last| last + 1);
        // A residual cannot be entered again, as Asyncify would.
        let wants_cuts = watched.is_none() && !self.options.strict && !is_asyncified(self.module);
        let can_cut = |position: usize| wants_cuts && position >= after_snapshots;
        self.trace_outermost(
            &mut lowered,
            positions.iter().zip(roots).filter(|(at, _)| can_cut(**at)).map(|(_, func)| func),
        );

        // Output and standard input make a run with WASI one that cannot be repeated.
        let is_repeatable = !self.options.allow_wasi;
        let (mut headroom, mut focus) = (if is_repeatable { FIRST_HEADROOM } else { u64::MAX }, None);
        loop {
            let wasi = self.options.allow_wasi.then(|| System::new(self.grants)).transpose()?;
            let mut store = wasmi::Store::new(self.engine, Wire::default());
            store.set_fuel(DEFAULT_FUEL).expect("the engine meters fuel");
            let providers = providers::link(self.imports, self.module, &mut store)?;
            let run =
                match Instance::new(store, providers, &lowered.encode(), &lowered.lowering, self.options, headroom) {
                    Ok(instance) => Machine::new(&lowered, self.options, self.grants, instance, focus)
                        .with_wasi(wasi)
                        .run(self.entries, positions),
                    Err(cause) => Recording { halt: Some(Halt::before(first, cause)), ..Recording::default() },
                };
            match &run.halt {
                Some(Halt { cause: Cause::ShortOfMemory, .. }) if headroom < self.options.memory_limit() => {
                    headroom *= 16
                }
                Some(halt)
                    if is_repeatable && focus.is_none() && can_cut(halt.entry) && is_worth_a_closer_look(halt) =>
                {
                    focus = Some((halt.entry, halt.last_cut));
                    self.trace_outermost(&mut lowered, halt.untraced.iter().chain(&halt.call_chain).copied());
                }
                _ => return Ok(run),
            }
        }
    }

    /// Gives sites to `roots`, and to as many of the functions that they call at sites as the budget allows.
    fn trace_outermost(&self, lowered: &mut Lowered, roots: impl Iterator<Item = FuncId>) {
        let (mut queue, mut budget) = (VecDeque::from_iter(roots), TRACE_BUDGET);
        queue.iter().for_each(|&func| lowered.trace(func));
        while let Some(func) = queue.pop_front() {
            let sites = lowered.sites.get(&func).cloned().unwrap_or_default();
            for callee in sites.iter().filter_map(|site| self.module.bodies[func].code[site.at].callee()) {
                let size = self.module.bodies[callee].code.len();
                if (1..=budget).contains(&size) && !lowered.sites.contains_key(&callee) {
                    budget -= size;
                    lowered.trace(callee);
                    queue.push_back(callee);
                }
            }
        }
    }
}

fn is_worth_a_closer_look(halt: &Halt) -> bool {
    halt.lost >= WORTH_A_SECOND_RUN
        && !matches!(halt.cause, Cause::Fuel(_) | Cause::Memory | Cause::Depth | Cause::DoesNotPay)
}
