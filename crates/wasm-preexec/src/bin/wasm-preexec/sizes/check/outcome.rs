//! Holds a build to its budgets. These types are also the JSON that `check` prints.

use super::budget::{Budget, Plan};
use super::measure::{Build, Measured};
use super::reference::Reference;
use crate::files;
use anyhow::{Result, ensure};
use serde::Serialize;
use std::collections::BTreeSet;
use wasm_preexec::size::{Breakdown, Changes, Metric, Record};

#[derive(Serialize)]
pub struct Outcome {
    pub passed: bool,
    /// That of the first budget.
    metric: Metric,
    /// A file is here once for each budget that holds it.
    pub files: Vec<FileVerdict>,
    pub budgets: Vec<BudgetVerdict>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Verdict {
    pub passed: bool,
    pub size: u64,
    pub limit: Option<u64>,
    pub baseline: Option<u64>,
}

#[derive(Serialize)]
pub struct FileVerdict {
    pub file: String,
    /// The position of its budget.
    pub budget: usize,
    #[serde(flatten)]
    pub verdict: Verdict,
    /// Its path in the baseline, if that is another.
    pub was: Option<String>,
    /// For a file that fails or has changed: raw bytes, against the baseline or else against nothing.
    pub changes: Option<Changes>,
    #[serde(skip)]
    pub is_stripped: bool,
}

#[derive(Serialize)]
pub struct BudgetVerdict {
    pub name: Option<String>,
    pub metric: Metric,
    pub total: Verdict,
    /// The files that count in the baseline's total and are no longer there.
    pub gone: Vec<Gone>,
}

#[derive(Serialize)]
pub struct Gone {
    pub file: String,
    pub baseline: u64,
}

impl Verdict {
    fn new(size: u64, baseline: Option<u64>, limit: Option<u64>) -> Verdict {
        Verdict { passed: limit.is_none_or(|limit| size <= limit), size, limit, baseline }
    }
}

impl Outcome {
    pub fn of(plan: &Plan, build: &Build, reference: &Reference) -> Result<Outcome> {
        let pairs = reference.pair(build);
        let paired = BTreeSet::from_iter(pairs.iter().flatten().map(|&(key, _)| key));
        let recorded = reference.stored.iter().flat_map(|stored| stored.records());
        let unpaired = Vec::from_iter(recorded.filter(|(key, _)| !paired.contains(key)));

        let (mut files, mut budgets) = (Vec::new(), Vec::new());
        for (number, (budget, members)) in plan.budgets.iter().zip(&build.members).enumerate() {
            let first = files.len();
            for &at in members {
                files.push(judge_file(&build.files[at], pairs[at], (number, budget), reference)?);
            }
            let scope = plan.scope(budget);
            let covered = unpaired.iter().filter(|(key, _)| scope.covers(key));
            let gone = |&(key, record): &(&str, &Record)| {
                Some(Gone { file: key.into(), baseline: *record.size.get(&budget.metric)? })
            };
            budgets.push(judge_total(budget, &files[first..], covered.filter_map(gone).collect()));
        }
        let passed = files.iter().all(|file| file.verdict.passed) && budgets.iter().all(|budget| budget.total.passed);
        Ok(Outcome {
            passed,
            metric: plan.budgets[0].metric,
            files,
            budgets,
            notes: Vec::from_iter(reference.note.clone()),
        })
    }
}

fn judge_file(
    file: &Measured,
    earlier: Option<(&str, &Record)>,
    (number, budget): (usize, &Budget),
    reference: &Reference,
) -> Result<FileVerdict> {
    let (name, metric) = (files::input_name(&file.path), budget.metric);
    let recorded = earlier.and_then(|(_, record)| record.size.get(&metric)).copied();
    // A file that is new has grown from nothing. The first release recorded only some metrics.
    let is_new = earlier.is_none() && reference.exists();
    let baseline = recorded.or(is_new.then_some(0));
    let may_be_new = budget.each.growth.is_none() || !reference.should_be_current;
    let limits_growth = budget.each.growth.is_some() || budget.total.growth.is_some();
    ensure!(
        recorded.is_some() || !limits_growth || is_new && may_be_new,
        "the baseline has no {} size for {name}; --update adds it",
        metric.name()
    );

    let verdict = Verdict::new(file.record.size[&metric], baseline, budget.each.limit(baseline));
    let has_changed = recorded.is_some_and(|recorded| recorded != verdict.size);
    let nothing = Breakdown::default();
    let before = earlier.map_or(&nothing, |(_, record)| &record.breakdown);
    Ok(FileVerdict {
        file: name,
        budget: number,
        verdict,
        was: earlier.filter(|&(key, _)| key != file.key).map(|(key, _)| key.into()),
        changes: (has_changed || !verdict.passed).then(|| before.changes_to(&file.record.breakdown)),
        is_stripped: file.is_stripped,
    })
}

fn judge_total(budget: &Budget, files: &[FileVerdict], gone: Vec<Gone>) -> BudgetVerdict {
    let size = files.iter().map(|file| file.verdict.size).sum();
    let mut earlier = files.iter().map(|file| file.verdict.baseline).chain(gone.iter().map(|file| Some(file.baseline)));
    let baseline = earlier.try_fold(0_u64, |sum, size| Some(sum.saturating_add(size?)));
    let total = Verdict::new(size, baseline, budget.total.limit(baseline));
    BudgetVerdict { name: budget.name.clone(), metric: budget.metric, total, gone }
}
