//! `check`: the gate for CI.

mod budget;
mod budget_file;
mod git;
mod measure;
mod outcome;
mod reference;
mod report;

use super::Output;
use crate::files::Lock;
use anyhow::{Result, ensure};
use budget::{Budget, Limits, Plan};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use outcome::Outcome;
use reference::Reference;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use wasm_preexec::size::{Growth, Metric, parse_size};

const OVER_BUDGET: u8 = 3;
const BUDGET_FILE: &str = "size-budget.toml";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("limits").args(["max_size", "max_total", "baseline"]).multiple(true))]
pub struct Arguments {
    /// Files of any kind, or patterns such as 'dist/**/*.js'. Names come from FILE.symbols, if it exists
    #[arg(value_name = "FILE", requires = "limits")]
    files: Vec<PathBuf>,

    /// Take the files and their limits from here [default without FILE: size-budget.toml]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["files", "max_size", "max_total", "max_growth", "max_total_growth", "metric"])]
    budgets: Option<PathBuf>,

    /// The most that each file may take, such as 300kB, 300KiB or 1.5MB
    #[arg(long, value_name = "SIZE", value_parser = parse_size, requires = "files")]
    max_size: Option<u64>,

    /// The most that the files may take together
    #[arg(long, value_name = "SIZE", value_parser = parse_size, requires = "files")]
    max_total: Option<u64>,

    /// An earlier module, or the JSON file that --update writes
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// Read the baseline as it is in this git revision, such as origin/main
    #[arg(long, value_name = "REVISION", conflicts_with = "update")]
    baseline_rev: Option<String>,

    /// How far each file may exceed the baseline, such as 1% or 2kB [default: 0, unless there is another limit]
    #[arg(long, value_name = "GROWTH", requires_all = ["baseline", "files"])]
    max_growth: Option<Growth>,

    /// How far the files together may exceed the baseline
    #[arg(long, value_name = "GROWTH", requires_all = ["baseline", "files"])]
    max_total_growth: Option<Growth>,

    /// Which size the limits apply to
    #[arg(long, default_value = "raw", ignore_case = true, value_parser = metric_parser(), requires = "files")]
    metric: Metric,

    /// Record the files' sizes in the baseline, unless a limit on size is exceeded
    #[arg(long)]
    update: bool,

    #[command(flatten)]
    output: Output,
}

fn metric_parser() -> impl TypedValueParser<Value = Metric> {
    PossibleValuesParser::new(Metric::ALL.map(Metric::name)).try_map(|name| name.parse::<Metric>())
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let plan = arguments.plan()?;
    let build = measure::all(&plan, arguments.update)?;
    let budget_file = arguments.budget_file();
    arguments.output.spare(build.files.iter().map(|file| &file.path).chain(&plan.baseline).chain(&budget_file))?;

    let to_update = plan.baseline.as_deref().filter(|_| arguments.update);
    let _lock = to_update.map(Lock::take).transpose()?;
    let reference = match (&plan.baseline, &arguments.baseline_rev) {
        (None, _) => Reference::default(),
        (Some(path), Some(revision)) => Reference::at_revision(path, revision, &plan)?,
        (Some(path), None) if arguments.update => Reference::to_update(path)?,
        (Some(path), None) => Reference::read(path, &plan)?,
    };
    let outcome = Outcome::of(&plan, &build, &reference)?;

    let updated = to_update.filter(|_| outcome.passed).map(|path| (path, reference.updated(&plan, &build).to_json()));
    let report = arguments.output.render(&outcome, |outcome, document| {
        report::describe(outcome, arguments.output.change_rows(10), document);
        if let Some((path, _)) = &updated {
            document.line(format!("Updated {}", path.display()));
        }
    });
    let updated = updated.as_ref().map(|(path, json)| (*path, json.as_bytes()));
    arguments.output.write_with(&report, updated.as_slice())?;
    Ok(if outcome.passed { ExitCode::SUCCESS } else { OVER_BUDGET.into() })
}

impl Arguments {
    fn budget_file(&self) -> Option<PathBuf> {
        self.files.is_empty().then(|| self.budgets.clone().unwrap_or(BUDGET_FILE.into()))
    }

    fn plan(&self) -> Result<Plan> {
        let mut plan = match self.budget_file() {
            Some(path) => {
                ensure!(
                    self.budgets.is_some() || path.exists(),
                    "name the files to check, or list them in {BUDGET_FILE}"
                );
                budget_file::read(&path)?
            }
            None => self.plan_of_flags(),
        };
        plan.baseline = self.baseline.clone().or(plan.baseline);
        if plan.baseline.is_none() {
            if self.update || self.baseline_rev.is_some() && !self.files.is_empty() {
                let flag = if self.update { "--update" } else { "--baseline-rev" };
                clap::Error::raw(ErrorKind::MissingRequiredArgument, format!("{flag} needs --baseline FILE\n")).exit();
            }
            ensure!(
                plan.budgets.iter().all(Budget::needs_no_baseline),
                "a budget that limits growth, or no size, needs a baseline: add `baseline = \"sizes.json\"` at the top"
            );
        }
        for budget in &mut plan.budgets {
            if self.update {
                (budget.each.growth, budget.total.growth) = (None, None);
            } else if budget.each.is_empty() && budget.total.is_empty() {
                budget.each.growth = Some(Growth::Bytes(0));
            }
        }
        Ok(plan)
    }

    fn plan_of_flags(&self) -> Plan {
        let budget = Budget {
            name: None,
            files: self.files.clone(),
            metric: self.metric,
            each: Limits { size: self.max_size, growth: self.max_growth },
            total: Limits { size: self.max_total, growth: self.max_total_growth },
        };
        Plan { root: Path::new("").into(), baseline: None, budgets: vec![budget] }
    }
}
