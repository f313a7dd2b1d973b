//! Runs passes, and lets the caller skip, time and watch them.

use crate::catalogue::{PASSES, Pass, Run};
use ir::Module;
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
    pub skipped: Vec<&'static Pass>,
}

pub trait Observer {
    fn before_pass(&mut self, _pass: &'static Pass) {}
    fn after_pass(&mut self, _pass: &'static Pass, _module: &Module, _changed: bool, _took: Duration) {}
}

/// Observes nothing.
impl Observer for () {}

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
        if self.settings.skipped.iter().any(|skipped| skipped.name == pass.name) {
            return false;
        }
        self.observer.before_pass(pass);
        let started = Instant::now();
        let changed = match pass.run {
            Run::Module(run) => run(module, self.settings),
            Run::Function(run) => {
                let bit = 1 << PASSES.iter().take_while(|other| other.name != pass.name).count();
                module.edit_bodies(|module, func, body| {
                    let unsettled = body.settled & bit == 0;
                    body.settled |= bit;
                    unsettled && run(module, func, body)
                })
            }
        };
        self.observer.after_pass(pass, module, changed, started.elapsed());
        changed
    }
}
