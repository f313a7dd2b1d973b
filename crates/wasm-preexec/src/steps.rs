//! The means to watch the steps of a run, and to blame one.

use crate::error::Error;
use crate::plan::Step;
use ir::{Item, Module};
use passes::{Allowance, FuncPanic, Pass};
use std::any::Any;

/// Follows a run. Passes begin and end within the stage that runs them.
pub trait Observer {
    /// If not, passes run in batches, which is faster, and only the first of each is reported.
    fn follows_each_pass(&self) -> bool {
        true
    }

    /// If so, the module is verified after each step, and one that breaks it ends the run with [`Error::Internal`].
    fn verifies_each_step(&self) -> bool {
        false
    }

    /// Says how much of the step may run. Reading, writing and validation run whatever the answer.
    fn before(&mut self, _step: Step) -> Allowance {
        Allowance::Whole
    }

    /// Follows each step that ran. A stage always counts as having changed the module, which is empty once it is written.
    fn after(&mut self, _step: Step, _module: &Module, _changed: bool) {}
}

/// Observes nothing.
impl Observer for () {
    fn follows_each_pass(&self) -> bool {
        false
    }
}

/// Passes the steps on to an observer, and knows which is running when one panics.
pub(crate) struct Tracker<'a> {
    observer: &'a mut dyn Observer,
    running: Vec<Step>,
    validates_each_step: bool,
    /// Whether the observer held any step back.
    pub limited: bool,
}

impl<'a> Tracker<'a> {
    pub fn new(observer: &'a mut dyn Observer) -> Tracker<'a> {
        Tracker { validates_each_step: observer.verifies_each_step(), observer, running: Vec::new(), limited: false }
    }

    /// A tracker that treats an invalid module as a panic of the step that left it.
    pub fn validating(observer: &'a mut dyn Observer) -> Tracker<'a> {
        Tracker { validates_each_step: true, ..Tracker::new(observer) }
    }

    pub fn begin(&mut self, step: Step) -> Allowance {
        self.running.push(step);
        let allowance = self.observer.before(step);
        self.limited |= allowance != Allowance::Whole;
        if allowance == Allowance::Nothing && step.is_optional() {
            self.running.pop();
        }
        allowance
    }

    pub fn end(&mut self, module: &Module, changed: bool) {
        if self.validates_each_step && changed {
            unwind_if_invalid(module);
        }
        let step = self.running.pop().expect("a step has begun");
        self.observer.after(step, module, changed);
    }

    pub fn blame(&self, module: &Module, panic: Box<dyn Any + Send>) -> Error {
        let (pass, function, cause) = match panic.downcast::<FuncPanic>() {
            Ok(panic) => (panic.pass, Some(module.display_name(Item::Func(panic.func))), panic.cause),
            Err(cause) => (None, None, cause),
        };
        let message = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        let step = pass.map(Step::Pass).or(self.running.last().copied()).unwrap_or(Step::Write);
        Error::Internal { step, function, message: message.unwrap_or("a panic").to_owned() }
    }
}

fn unwind_if_invalid(module: &Module) {
    let Err(violation) = ir::verify(module) else { return };
    let cause = Box::new(format!("it left the module invalid: {violation}"));
    std::panic::resume_unwind(match violation.func {
        Some(func) => Box::new(FuncPanic { pass: None, func, cause }),
        None => cause,
    })
}

impl passes::Observer for Tracker<'_> {
    fn follows_each_pass(&self) -> bool {
        self.validates_each_step || self.observer.follows_each_pass()
    }

    fn before_pass(&mut self, pass: &'static Pass) -> Allowance {
        self.begin(Step::Pass(pass))
    }

    fn after_pass(&mut self, _: &'static Pass, module: &Module, changed: bool) {
        self.end(module, changed);
    }
}
