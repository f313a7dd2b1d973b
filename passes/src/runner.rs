//! Runs passes, and lets the caller skip, time and watch them.

use crate::catalogue::{PASSES, Pass, Run};
use ir::{FuncId, Id, Module, Settled};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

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
    fn before_pass(&mut self, _pass: &'static Pass) -> Allowance {
        Allowance::Whole
    }
    fn after_pass(&mut self, _pass: &'static Pass, _module: &Module, _changed: bool, _took: Duration) {}
}

/// Observes nothing.
impl Observer for () {}

/// The payload with which a function pass panics.
pub struct FuncPanic {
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

    pub fn run_all(&mut self, passes: &[&'static Pass], module: &mut Module) -> bool {
        passes.iter().fold(false, |changed, pass| self.run(pass, module) || changed)
    }

    /// Returns whether the module changed.
    pub fn run(&mut self, pass: &'static Pass, module: &mut Module) -> bool {
        self.run_unless(|settled| settled.exactly, pass, module)
    }

    /// Spares the bodies that have changed little since each pass last saw them.
    pub(crate) fn rerun_all(&mut self, passes: &[&'static Pass], module: &mut Module) {
        for pass in passes {
            self.run_unless(|settled| settled.nearly, pass, module);
        }
    }

    fn run_unless(&mut self, spared: fn(Settled) -> u16, pass: &'static Pass, module: &mut Module) -> bool {
        if self.settings.skipped.iter().any(|skipped| skipped.name == pass.name) {
            return false;
        }
        let limit = match self.observer.before_pass(pass) {
            Allowance::Whole => usize::MAX,
            Allowance::FuncsBelow(limit) => limit,
            Allowance::Nothing => return false,
        };
        let started = Instant::now();
        let changed = match pass.run {
            Run::Module(run) => run(module, self.settings),
            Run::Function(run) => {
                let bit = 1 << PASSES.iter().take_while(|other| other.name != pass.name).count();
                module.edit_bodies(|module, func, body| {
                    if func.index() >= limit || spared(body.settled) & bit != 0 {
                        return false;
                    }
                    body.settled.exactly |= bit;
                    body.settled.nearly |= bit;
                    body.is_plain(module.signature_of(func).params().len())
                        && catch_unwind(AssertUnwindSafe(|| run(module, func, body)))
                            .unwrap_or_else(|cause| resume_unwind(Box::new(FuncPanic { func, cause })))
                })
            }
        };
        self.observer.after_pass(pass, module, changed, started.elapsed());
        changed
    }
}
