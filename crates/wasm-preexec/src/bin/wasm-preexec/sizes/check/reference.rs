//! What a build is compared with.

use super::budget::Plan;
use super::git;
use super::measure::{self, Build, has_module_name};
use crate::files;
use anyhow::{Context, Result, ensure};
use std::path::Path;
use wasm_preexec::size::{Baseline, Metric, Record};

#[derive(Default)]
pub struct Reference {
    /// An earlier module, with which every file is compared.
    module: Option<Record>,
    pub stored: Option<Baseline>,
    /// Whether a file that the baseline lacks is a mistake, which `--update` would mend.
    pub should_be_current: bool,
    pub note: Option<String>,
}

impl Reference {
    pub fn read(path: &Path, plan: &Plan) -> Result<Reference> {
        let may_be_created = !has_module_name(path) && !files::is_stdio(path);
        ensure!(
            path.exists() || !may_be_created,
            "the baseline {} does not exist; --update creates it",
            path.display()
        );
        Ok(Reference { should_be_current: true, ..Reference::parse(path, files::read(path)?, plan)? })
    }

    pub fn at_revision(path: &Path, revision: &str, plan: &Plan) -> Result<Reference> {
        let place = || format!("{} in {revision}", path.display());
        if let Some(source) = git::read(path, revision).with_context(|| format!("cannot read {}", place()))? {
            return Reference::parse(path, source, plan).with_context(|| format!("in {revision}"));
        }
        // The change that first adds a baseline has to pass. A mistyped path must not.
        ensure!(path.exists(), "there is no {}, and none in the working tree; --update creates it", place());
        let note = format!("There is no {}, so the one in the working tree is used.", place());
        Ok(Reference { note: Some(note), ..Reference::read(path, plan)? })
    }

    pub fn to_update(path: &Path) -> Result<Reference> {
        let source = path.exists().then(|| files::read(path)).transpose()?;
        let is_module = has_module_name(path) || source.as_ref().is_some_and(|source| source.starts_with(b"\0asm"));
        ensure!(!is_module, "--update writes JSON, so {} cannot be the baseline; name a .json file", path.display());
        let stored = source.map_or(Ok(Baseline::default()), |source| Baseline::from_json(&source));
        Ok(Reference { stored: Some(stored.with_context(|| files::input_name(path))?), ..Reference::default() })
    }

    fn parse(path: &Path, source: Vec<u8>, plan: &Plan) -> Result<Reference> {
        if has_module_name(path) || source.starts_with(b"\0asm") {
            let metrics = plan.budgets.iter().map(|budget| budget.metric).chain([Metric::Raw]).collect();
            let module = measure::one(plan, path, source, &metrics)?.record;
            return Ok(Reference { module: Some(module), ..Reference::default() });
        }
        let stored = Baseline::from_json(&source).with_context(|| files::input_name(path))?;
        Ok(Reference { stored: Some(stored), ..Reference::default() })
    }

    pub fn exists(&self) -> bool {
        self.module.is_some() || self.stored.is_some()
    }

    /// For each file, the path and the record that it had.
    pub fn pair<'a>(&'a self, build: &'a Build) -> Vec<Option<(&'a str, &'a Record)>> {
        match &self.stored {
            Some(stored) => stored.pair(&build.records()),
            None => build.files.iter().map(|file| Some((file.key.as_str(), self.module.as_ref()?))).collect(),
        }
    }

    /// Other files' records stay, unless a budget's pattern covers them and they are gone.
    pub fn updated(&self, plan: &Plan, build: &Build) -> Baseline {
        let exists = |key: &str| plan.root.join(key).exists();
        let mut baseline = self.stored.clone().unwrap_or_default();
        for budget in &plan.budgets {
            let scope = plan.scope(budget);
            baseline.retain(|key| exists(key) || !scope.covers(key));
        }
        baseline.update(&build.records(), exists);
        baseline
    }
}
