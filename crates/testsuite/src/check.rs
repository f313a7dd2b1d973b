//! Judges one module, and narrows a fault down to a step and a few lines.

use crate::verdict::{Fault, Verdict};
use crate::{Engine, Subject, compare, shrink::shrink, text};
use ir::Module;
use std::mem::{Discriminant, discriminant};
use wasm_preexec::{Allowance, Error, Observer, Step};

#[derive(Clone, Debug)]
pub struct Case {
    pub input: Vec<u8>,
    pub subject: Subject,
    pub engine: Engine,
}

impl Case {
    pub fn check(&self) -> Verdict {
        self.check_under(&mut Verifier)
    }

    pub fn check_under(&self, observer: &mut dyn Observer) -> Verdict {
        match self.subject.apply(&self.input, observer) {
            Ok(output) => compare(&self.input, &output, self.engine),
            Err(Error::Internal { step: Step::Validate, message, .. }) => Verdict::Fault(Fault::Invalid(message)),
            Err(Error::Preexec(refusal)) => Verdict::NotRun(refusal.to_string()),
            Err(error) => Verdict::Fault(Fault::Error(error)),
        }
    }

    fn kind_of_fault(&self, observer: &mut dyn Observer) -> Option<Discriminant<Fault>> {
        if let Verdict::Fault(fault) = self.check_under(observer) { Some(discriminant(&fault)) } else { None }
    }

    /// Reduces a failing case and describes it.
    pub fn explain(&self) -> String {
        let (culprit, case) = self.isolated();
        let with_input = |input: &[u8]| Case { input: input.into(), ..case.clone() };
        let kind = case.kind_of_fault(&mut Verifier);
        let reduced = with_input(&shrink(&case.input, |input| with_input(input).kind_of_fault(&mut Verifier) == kind));
        let mut all = FirstSteps::recording(usize::MAX);
        let Verdict::Fault(fault) = reduced.check_under(&mut all) else { return "the fault does not repeat".into() };
        let (input, output) = (text(&reduced.input), text(&all.module.unwrap_or_default()));
        format!("first bad step: {culprit}\n{fault}\n;; passes: {}\n{input}\n;; becomes\n{output}", case.subject)
    }

    /// The first step after which the case fails, and a case for that step alone if it fails alone.
    pub fn isolated(&self) -> (Step, Case) {
        let mut all = FirstSteps::new(usize::MAX);
        self.check_under(&mut all);
        let counts: Vec<_> = (0..=all.run.len()).collect();
        let count = counts.partition_point(|&count| self.kind_of_fault(&mut FirstSteps::new(count)).is_none());
        let Some(&culprit) = count.checked_sub(1).and_then(|last| all.run.get(last)) else {
            return (Step::Write, self.clone());
        };
        let mut before = FirstSteps::recording(count - 1);
        self.check_under(&mut before);
        let subject = Subject { steps: vec![culprit], ..self.subject };
        let alone = Case { input: before.module.unwrap_or_default(), subject, engine: self.engine };
        (culprit, if alone.kind_of_fault(&mut Verifier).is_some() { alone } else { self.clone() })
    }
}

/// Has the IR verified after each step.
pub struct Verifier;

impl Observer for Verifier {
    fn verifies_each_step(&self) -> bool {
        true
    }
}

/// Lets only the first steps run.
struct FirstSteps {
    limit: usize,
    run: Vec<Step>,
    /// If there is one, it is kept up to date.
    module: Option<Vec<u8>>,
}

impl FirstSteps {
    fn new(limit: usize) -> FirstSteps {
        FirstSteps { limit, run: Vec::new(), module: None }
    }

    fn recording(limit: usize) -> FirstSteps {
        FirstSteps { module: Some(Vec::new()), ..FirstSteps::new(limit) }
    }
}

impl Observer for FirstSteps {
    fn verifies_each_step(&self) -> bool {
        true
    }

    fn before(&mut self, step: Step) -> Allowance {
        match step {
            Step::Read | Step::Minify | Step::Write | Step::Validate => {}
            _ if self.run.len() == self.limit => return Allowance::Nothing,
            _ => self.run.push(step),
        }
        Allowance::Whole
    }

    fn after(&mut self, _: Step, module: &Module, changed: bool) {
        if changed && let Some(bytes) = &mut self.module {
            *bytes = ir::write(module, ir::WriteOptions::default()).bytes;
        }
    }
}
