//! Measures each file once, however many budgets hold it.

use super::budget::Plan;
use crate::files;
use crate::sizes::Subject;
use anyhow::Result;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use wasm_preexec::size::{Breakdown, Metric, Record};

pub struct Build {
    pub files: Vec<Measured>,
    /// For each budget, the positions of its files.
    pub members: Vec<BTreeSet<usize>>,
}

pub struct Measured {
    pub path: PathBuf,
    pub key: String,
    /// Only a module has a breakdown.
    pub record: Record,
    pub is_stripped: bool,
}

pub fn all(plan: &Plan, by_every_metric: bool) -> Result<Build> {
    let always: &[Metric] = if by_every_metric { &Metric::ALL } else { &[Metric::Raw] };
    let mut wanted: Vec<(PathBuf, BTreeSet<Metric>)> = Vec::new();
    let mut positions = BTreeMap::new();
    let mut members = Vec::new();
    for budget in &plan.budgets {
        let mut held = BTreeSet::new();
        for path in plan.files_of(budget)? {
            let at = *positions.entry(plan.key(&path)).or_insert(wanted.len());
            if at == wanted.len() {
                wanted.push((path, always.iter().copied().collect()));
            }
            wanted[at].1.insert(budget.metric);
            held.insert(at);
        }
        members.push(held);
    }
    let measure = |(path, metrics): &(PathBuf, _)| one(plan, path, files::read(path)?, metrics);
    // Collected in two steps, so that the error is that of the first bad file, whichever thread is first.
    let measured: Vec<_> = wanted.par_iter().map(measure).collect();
    Ok(Build { files: measured.into_iter().collect::<Result<_>>()?, members })
}

pub fn one(plan: &Plan, path: &Path, source: Vec<u8>, metrics: &BTreeSet<Metric>) -> Result<Measured> {
    let sizes = |bytes: &[u8]| metrics.par_iter().map(|&metric| (metric, metric.measure(bytes))).collect();
    let (record, is_stripped) = if has_module_name(path) || wasm_preexec::to_binary(&source).is_ok() {
        let subject = Subject::new(path, source)?;
        let profile = subject.profile(None)?;
        (Record { size: sizes(&subject.bytes), breakdown: Breakdown::of(&profile) }, profile.is_stripped())
    } else {
        (Record { size: sizes(&source), breakdown: Breakdown::default() }, false)
    };
    Ok(Measured { path: path.into(), key: plan.key(path), record, is_stripped })
}

pub fn has_module_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "wasm" || extension == "wat")
}

impl Build {
    pub fn records(&self) -> Vec<(&str, &Record)> {
        self.files.iter().map(|file| (file.key.as_str(), &file.record)).collect()
    }
}
