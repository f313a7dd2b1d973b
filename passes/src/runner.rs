//! Runs passes, and lets the caller skip, time and watch them.

use crate::catalogue::{Pass, Run};
use ir::{Body, FuncId, Id, Module, Settled};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// `-O1` to `-O4`: nothing adds a call to a path that may be hot.
    Speed,
    /// `-O`, `-Os` and `-Oz`.
    #[default]
    Size,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub level: Level,
    /// The user's promise that an imported memory starts blank.
    pub zero_filled_memory: bool,
    /// How many data segments a memory may be split into, if fewer than engines allow.
    pub max_segments: Option<usize>,
    pub skipped: Vec<&'static Pass>,
}

/// How much of a pass may run. The module is valid whatever is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowance {
    Whole,
    /// The functions whose ids are below this. A module pass runs whole.
    FuncsBelow(usize),
    Nothing,
}

pub trait Observer {
    /// If not, function passes run in batches, and the other methods hear of the first of each. The result is the same.
    fn follows_each_pass(&self) -> bool {
        true
    }
    fn before_pass(&mut self, _pass: &'static Pass) -> Allowance {
        Allowance::Whole
    }
    fn after_pass(&mut self, _pass: &'static Pass, _module: &Module, _changed: bool) {}
}

/// Observes nothing.
impl Observer for () {
    fn follows_each_pass(&self) -> bool {
        false
    }
}

/// The payload with which a function pass panics.
pub struct FuncPanic {
    pub pass: Option<&'static Pass>,
    pub func: FuncId,
    pub cause: Box<dyn Any + Send>,
}

pub struct Runner<'a> {
    pub settings: &'a Settings,
    observer: &'a mut dyn Observer,
}

impl<'a> Runner<'a> {
    pub fn new(settings: &'a Settings, observer: &'a mut dyn Observer) -> Runner<'a> {
        Runner { settings, observer }
    }

    /// Returns whether the module changed.
    pub fn run(&mut self, pass: &'static Pass, module: &mut Module) -> bool {
        self.run_all(&[pass], module)
    }

    pub fn run_all(&mut self, passes: &[&'static Pass], module: &mut Module) -> bool {
        self.run_unless(|settled| settled.exactly, passes, module)
    }

    /// Spares the bodies that have changed little since each pass last saw them.
    pub(crate) fn rerun_all(&mut self, passes: &[&'static Pass], module: &mut Module) -> bool {
        self.run_unless(|settled| settled.nearly, passes, module)
    }

    fn run_unless(&mut self, spared: Spared, passes: &[&'static Pass], module: &mut Module) -> bool {
        let is_wanted = |pass: &&Pass| self.settings.skipped.iter().all(|skipped| skipped.name != pass.name);
        let passes: Vec<_> = passes.iter().copied().filter(is_wanted).collect();
        let may_batch = !self.observer.follows_each_pass();
        let batches = passes.chunk_by(|a, b| may_batch && a.is_per_function() && b.is_per_function());
        batches.filter(|batch| self.run_batch(spared, batch, module)).count() > 0
    }

    /// A batch is one module pass, or function passes that each body goes through while it is in the cache.
    fn run_batch(&mut self, spared: Spared, batch: &[&'static Pass], module: &mut Module) -> bool {
        let limit = match self.observer.before_pass(batch[0]) {
            Allowance::Whole => usize::MAX,
            Allowance::FuncsBelow(limit) => limit,
            Allowance::Nothing => return false,
        };
        let changed = match batch[0].run {
            Run::Module(run) => run(module, self.settings),
            Run::Function(_) => {
                let bits: Vec<u16> = batch.iter().map(|pass| 1 << pass.position()).collect();
                module.for_each_body(|module, func, body| {
                    if func.index() >= limit || !body.is_plain(module.signature_of(func).params().len()) {
                        return false;
                    }
                    batch.iter().zip(&bits).fold(false, |changed, (pass, &bit)| {
                        spared(body.settled) & bit == 0 && run_on_body(pass, bit, module, func, body) || changed
                    })
                })
            }
        };
        self.observer.after_pass(batch[0], module, changed);
        changed
    }
}

/// Picks the passes that need not run on a body.
type Spared = fn(Settled) -> u16;

fn run_on_body(pass: &'static Pass, bit: u16, module: &Module, func: FuncId, body: &mut Body) -> bool {
    let Run::Function(run) = pass.run else { unreachable!("a module pass is a batch of its own") };
    body.settled.exactly |= bit;
    body.settled.nearly |= bit;
    catch_unwind(AssertUnwindSafe(|| body.edit(|body| run(module, func, body))))
        .unwrap_or_else(|cause| resume_unwind(Box::new(FuncPanic { pass: Some(pass), func, cause })))
}
