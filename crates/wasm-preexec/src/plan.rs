//! The named steps that a run is made of.

use passes::Pass;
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
