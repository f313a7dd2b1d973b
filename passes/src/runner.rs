//! Runs passes, and lets the caller skip, time and watch them.

use crate::catalogue::{Pass, Run};
use crate::settings::Settings;
use ir::{Body, FuncId, Id, Module, Tolerance};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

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
        self.run_sparing(Tolerance::NoChange, passes, module)
    }

    /// Spares each body the passes since which it has changed no more than `tolerance` allows.
    pub(crate) fn run_sparing(&mut self, tolerance: Tolerance, passes: &[&'static Pass], module: &mut Module) -> bool {
        let mut passes = passes.to_vec();
        passes.retain(|pass| !self.settings.skipped.contains(&pass.name));
        let may_batch = !self.observer.follows_each_pass();
        let mut changed = false;
        for batch in passes.chunk_by(|a, b| may_batch && a.is_per_function() && b.is_per_function()) {
            changed |= self.run_batch(tolerance, batch, module);
        }
        changed
    }

    /// A batch is one module pass, or function passes that each body goes through while it is in the cache.
    fn run_batch(&mut self, tolerance: Tolerance, batch: &[&'static Pass], module: &mut Module) -> bool {
        let limit = match self.observer.before_pass(batch[0]) {
            Allowance::Whole => usize::MAX,
            Allowance::FuncsBelow(limit) => limit,
            Allowance::Nothing => return false,
        };
        let settings = self.settings;
        let changed = match batch[0].run {
            Run::Module(run) => run(module, settings),
            Run::Function(_) => {
                let numbered: Vec<_> = batch.iter().map(|&pass| (pass, pass.number())).collect();
                module.for_each_body(|module, func, body| {
                    if func.index() >= limit {
                        return false;
                    }
                    let mut changed = false;
                    for &(pass, number) in &numbered {
                        if !body.code.settled().has_seen(number, tolerance) {
                            changed |= body.edit_as(number, |body| run_on_body(pass, module, func, body, settings));
                        }
                    }
                    changed
                })
            }
        };
        self.observer.after_pass(batch[0], module, changed);
        changed
    }
}

/// Says in which pass and function a panic happened.
fn run_on_body(pass: &'static Pass, module: &Module, func: FuncId, body: &mut Body, settings: &Settings) -> bool {
    let Run::Function(run) = pass.run else { unreachable!("a module pass is a batch of its own") };
    catch_unwind(AssertUnwindSafe(|| run(module, func, body, settings)))
        .unwrap_or_else(|cause| resume_unwind(Box::new(FuncPanic { pass: Some(pass), func, cause })))
}
