//! The named steps of a run, and the means to watch them.

use crate::{Allowance, Error};
use ir::{Item, Module};
use passes::{FuncPanic, Pass};
use std::any::Any;
use std::fmt;

/// A stage of the pipeline, or one pass. Those that `--passes` and `--skip-pass` take parse from their names.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Step {
    /// Validates the input and builds the IR.
    Read,
    /// Runs start-up code and bakes its state.
    Preexec,
    /// Uses relocations to remove dead data and what it keeps alive. Runs passes.
    SeeThrough,
    /// Runs passes until the module is as small as they make it.
    Minify,
    /// One pass, alone or within a stage.
    Pass(&'static Pass),
    /// Encodes the module and its debug information.
    Write,
    /// Checks the output.
    Validate,
}

impl Step {
    /// The steps that can be chosen or skipped.
    pub fn optional() -> impl Iterator<Item = Step> {
        [Step::Preexec, Step::SeeThrough, Step::Minify].into_iter().chain(passes::PASSES.iter().map(|&p| Step::Pass(p)))
    }

    /// Whether a run can do without it.
    pub fn is_optional(self) -> bool {
        !matches!(self, Step::Read | Step::Write | Step::Validate)
    }

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        self.name_and_summary().0
    }

    /// What it does, in a line.
    pub fn summary(self) -> &'static str {
        self.name_and_summary().1
    }

    fn name_and_summary(self) -> (&'static str, &'static str) {
        match self {
            Step::Read => ("read", "Validates and decodes the input"),
            Step::Preexec => ("preexec", "Runs start-up code, and bakes its state into the module"),
            Step::SeeThrough => ("see-through", "Uses relocations to remove dead data and what it keeps alive"),
            Step::Minify => ("minify", "Runs the other passes in their usual order"),
            Step::Pass(pass) => (pass.name, pass.summary),
            Step::Write => ("write", "Encodes the output"),
            Step::Validate => ("validate", "Validates the output"),
        }
    }

    /// The pass, if this is one.
    pub fn pass(self) -> Option<&'static Pass> {
        if let Step::Pass(pass) = self { Some(pass) } else { None }
    }
}

impl PartialEq for Step {
    fn eq(&self, other: &Step) -> bool {
        self.name() == other.name()
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl std::str::FromStr for Step {
    type Err = Error;

    fn from_str(name: &str) -> Result<Step, Error> {
        Step::optional().find(|step| step.name() == name.trim()).ok_or_else(|| {
            Error::Options(format!(
                "the passes are {}",
                Step::optional().map(Step::name).collect::<Vec<_>>().join(", ")
            ))
        })
    }
}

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
