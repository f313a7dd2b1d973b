//! Finds the first pass, and the function, after which the user's own test fails.

use crate::document::plain;
use crate::files::{self, Temporary};
use anyhow::{Context, Result, ensure};
use ir::{FuncId, Id, Item, Module};
use std::path::Path;
use std::process::{Command, Stdio};
use wasm_preexec::{Allowance, Error, Observer, Optimized, Options, Step};

/// Returns the finding, in a few lines.
pub fn run(input: &[u8], options: &Options, test: &str) -> Result<String> {
    let folder = Temporary::folder().context("cannot make a folder for the candidates")?;
    let search = Search { input, options, test, candidate: &folder.path().join("candidate.wasm") };
    ensure!(search.passes_test(input)?, "the test fails on the input itself: {test}");

    let whole = search.attempt(usize::MAX, Allowance::Whole)?;
    if whole.passed {
        return Ok("the test passes on the optimized module\n".into());
    }
    let count = search.steps_until_failure(&whole)?;
    let Some(&step) = whole.steps[..count].last() else {
        return Ok(
            "the test fails as soon as the module is re-encoded: it may need a custom section, which -g may keep\n"
                .into(),
        );
    };
    let run = whole.steps[..count].iter().filter(|&&earlier| earlier == step).count();
    let mut finding =
        format!("the test first fails after {step} (its run {run}, step {count} of {})\n", whole.steps.len());

    if step.pass().is_some_and(|pass| pass.is_per_function()) {
        // The names that the pass found, since a pass that panics leaves none.
        let names = search.attempt(count, Allowance::FuncsBelow(0))?.names;
        let funcs =
            first_failure(names.len(), |funcs| Ok(search.attempt(count, Allowance::FuncsBelow(funcs))?.passed))?;
        finding.extend(names[..funcs].last().map(|name| format!("in function {}\n", plain(name))));
    }
    Ok(match search.way_around(step)? {
        Some(steps) => format!("{finding}{} gets around it\n", skip_flag(&steps)),
        None => format!("{finding}no --skip-pass was found that gets around it\n"),
    })
}

pub fn skip_flag(steps: &[Step]) -> String {
    format!("--skip-pass {}", Vec::from_iter(steps.iter().map(|step| step.name())).join(","))
}

fn verdict(passed: bool) -> &'static str {
    if passed { "passes" } else { "fails" }
}

/// The least number that does not pass, given that `limit` does not.
fn first_failure(limit: usize, mut passes: impl FnMut(usize) -> Result<bool>) -> Result<usize> {
    let mut open = 0..limit;
    while !open.is_empty() {
        let middle = open.start.midpoint(open.end);
        open = if passes(middle)? { middle + 1..open.end } else { open.start..middle };
    }
    Ok(open.start)
}

struct Search<'a> {
    input: &'a [u8],
    options: &'a Options,
    test: &'a str,
    candidate: &'a Path,
}

impl Search<'_> {
    fn steps_until_failure(&self, whole: &Attempt) -> Result<usize> {
        first_failure(whole.steps.len(), |count| Ok(self.attempt(count, Allowance::Whole)?.passed))
    }

    /// The steps without which the test passes. Once `culprit` is gone, a later one may do the same harm.
    fn way_around(&self, mut culprit: Step) -> Result<Option<Vec<Step>>> {
        let mut options = self.options.clone();
        while !options.skipped.contains(&culprit) {
            options.skipped.push(culprit);
            let skipped = &options.skipped[self.options.skipped.len()..];
            // The very run that the user would make, without an observer.
            let passed = match wasm_preexec::optimize(self.input, &options) {
                Err(Error::Options(_)) => return Ok(None),
                outcome => self.judge(outcome)?,
            };
            files::print_to_stderr(&format!("{}: {}\n", skip_flag(skipped), verdict(passed)));
            if passed {
                return Ok(Some(skipped.to_vec()));
            }
            let search = Search { options: &options, ..*self };
            let whole = search.attempt(usize::MAX, Allowance::Whole)?;
            let count = search.steps_until_failure(&whole)?;
            let Some(&next) = whole.steps[..count].last() else { break };
            culprit = next;
        }
        Ok(None)
    }

    fn attempt(&self, limit: usize, last: Allowance) -> Result<Attempt> {
        let mut attempt = Attempt { limit, last, steps: Vec::new(), names: Vec::new(), passed: false };
        attempt.passed = self.judge(wasm_preexec::optimize_observed(self.input, self.options, &mut attempt))?;
        let part = if let Allowance::FuncsBelow(funcs) = last {
            format!(", the last on {funcs} functions")
        } else {
            String::new()
        };
        files::print_to_stderr(&format!("{} steps{part}: {}\n", attempt.steps.len(), verdict(attempt.passed)));
        Ok(attempt)
    }

    fn judge(&self, outcome: Result<Optimized, Error>) -> Result<bool> {
        match outcome {
            Ok(optimized) => self.passes_test(&optimized.bytes),
            Err(Error::Internal { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    fn passes_test(&self, module: &[u8]) -> Result<bool> {
        files::write_all(&[(self.candidate, module)])?;
        let (shell, flag, path) = if cfg!(windows) { ("cmd", "/C", "\"%WASM%\"") } else { ("sh", "-c", "\"$WASM\"") };
        let line =
            if self.test.contains("{}") { self.test.replace("{}", path) } else { format!("{} {path}", self.test) };
        let mut command = Command::new(shell);
        command.args([flag, &line]).env("WASM", self.candidate);
        let status = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
        Ok(status.with_context(|| format!("cannot run {shell}"))?.success())
    }
}

/// A run that stops optimizing after `limit` steps.
struct Attempt {
    limit: usize,
    /// How much of the last step runs.
    last: Allowance,
    steps: Vec<Step>,
    /// By function id, if the last step is to run on no function.
    names: Vec<String>,
    passed: bool,
}

impl Observer for Attempt {
    fn before(&mut self, step: Step) -> Allowance {
        if !step.is_optional() {
            return Allowance::Whole;
        }
        if self.steps.len() == self.limit {
            return Allowance::Nothing;
        }
        self.steps.push(step);
        if self.steps.len() == self.limit { self.last } else { Allowance::Whole }
    }

    fn after(&mut self, _: Step, module: &Module, _: bool) {
        if self.last == Allowance::FuncsBelow(0) && self.steps.len() == self.limit && self.names.is_empty() {
            let name =
                |func| module.funcs.get(func).map_or_else(String::new, |_| module.display_name(Item::Func(func)));
            self.names = (0..module.funcs.id_limit()).map(FuncId::new).map(name).collect();
        }
    }
}
