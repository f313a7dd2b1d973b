//! `check`: the gate for CI.

use super::{Output, STRIPPED_ADVICE, Subject, diff};
use crate::document::{Document, Table};
use crate::files;
use crate::numbers::{change, grouped, relative_change};
use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use wasm_preexec::size::{Baseline, Breakdown, Changes, Growth, Metric, Record, parse_size};

const OVER_BUDGET: u8 = 3;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("budget").args(["max_size", "baseline"]).required(true).multiple(true))]
pub struct Arguments {
    /// Modules or components. Names come from FILE.symbols, if it exists
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The most that each file may take, such as 300kB, 300KiB or 1.5MB
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,

    /// An earlier module, or the JSON file that --update writes
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// How far each file may exceed the baseline, such as 1% or 2kB [default: 0, or no limit beside --max-size]
    #[arg(long, value_name = "GROWTH", requires = "baseline")]
    max_growth: Option<Growth>,

    /// Which size the limits apply to
    #[arg(long, default_value = "raw", ignore_case = true, value_parser = metric_parser())]
    metric: Metric,

    /// Record the files' sizes in the baseline, unless one is over --max-size
    #[arg(long, requires = "baseline")]
    update: bool,

    #[command(flatten)]
    output: Output,
}

fn metric_parser() -> impl TypedValueParser<Value = Metric> {
    let named =
        |name: String| Metric::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(&name)).unwrap_or_default();
    PossibleValuesParser::new(Metric::ALL.map(Metric::name)).map(named)
}

#[derive(Serialize)]
struct Outcome {
    passed: bool,
    metric: Metric,
    files: Vec<Verdict>,
}

#[derive(Serialize)]
struct Verdict {
    file: String,
    passed: bool,
    size: u64,
    limit: Option<u64>,
    baseline: Option<u64>,
    /// For a file that fails: raw bytes, against the baseline or else against nothing.
    changes: Option<Changes>,
    #[serde(skip)]
    is_stripped: bool,
}

enum Reference {
    Nothing,
    Module(Subject),
    Stored(Baseline),
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut reference =
        arguments.baseline.as_deref().map_or(Ok(Reference::Nothing), |path| arguments.read_reference(path))?;
    let files: Vec<_> =
        arguments.files.iter().map(|path| arguments.check(path, &mut reference)).collect::<Result<_>>()?;
    let outcome = Outcome { passed: files.iter().all(|file| file.passed), metric: arguments.metric, files };
    let updated = arguments.baseline.as_deref().filter(|_| arguments.update && outcome.passed);
    if let (Some(path), Reference::Stored(baseline)) = (updated, reference) {
        files::write_all(&[(path, baseline.to_json().as_bytes())])?;
    }
    arguments.output.show(&outcome, |outcome, document| {
        describe(outcome, arguments.output.rows_or(10), document);
        updated.inspect(|path| document.line(format!("Updated {}", path.display())));
    })?;
    Ok(if outcome.passed { ExitCode::SUCCESS } else { OVER_BUDGET.into() })
}

impl Arguments {
    fn read_reference(&self, path: &Path) -> Result<Reference> {
        let is_module_name = path.extension().is_some_and(|extension| extension == "wasm" || extension == "wat");
        if !path.exists() && !is_module_name && !files::is_stdio(path) {
            if !self.update {
                bail!("the baseline {} does not exist; --update creates it", path.display());
            }
            return Ok(Reference::Stored(Baseline::default()));
        }
        let source = if self.update && is_module_name { Vec::new() } else { files::read(path)? };
        if !is_module_name && !source.starts_with(b"\0asm") {
            return Ok(Reference::Stored(Baseline::from_json(&source).with_context(|| files::input_name(path))?));
        }
        if self.update {
            bail!("--update writes JSON, so {} cannot be the baseline; name a .json file", path.display());
        }
        let module = Subject::new(path, source)?;
        module.validate()?;
        Ok(Reference::Module(module))
    }

    fn check(&self, path: &Path, reference: &mut Reference) -> Result<Verdict> {
        let subject = Subject::read(path)?;
        subject.validate()?;
        let size = self.metric.measure(&subject.bytes);
        let here = std::env::current_dir().unwrap_or_default();
        let key = path.strip_prefix(here).unwrap_or(path).to_string_lossy();

        let stored = if let Reference::Stored(stored) = reference { stored.get(&key).cloned() } else { None };
        let baseline = match (&*reference, stored.as_ref().and_then(|record| record.size.get(&self.metric))) {
            (Reference::Module(module), _) => Some(self.metric.measure(&module.bytes)),
            (Reference::Stored(_), None) if !self.update => {
                bail!("the baseline has no {} size for {}; --update adds it", self.metric.name(), subject.name)
            }
            (_, recorded) => recorded.copied(),
        };
        let growth = self.max_growth.or(self.max_size.is_none().then_some(Growth::Bytes(0))).filter(|_| !self.update);
        let limit = growth
            .zip(baseline)
            .map(|(growth, baseline)| growth.limit(baseline))
            .into_iter()
            .chain(self.max_size)
            .min();
        let passed = limit.is_none_or(|limit| size <= limit);
        let mut verdict =
            Verdict { file: subject.name.clone(), passed, size, limit, baseline, changes: None, is_stripped: false };

        if !passed {
            let old = match reference {
                Reference::Module(module) => Breakdown::of(&module.profile(None)?),
                _ => stored.map(|record| record.breakdown).unwrap_or_default(),
            };
            let profile = subject.profile(None)?;
            verdict.changes = Some(old.changes_to(&Breakdown::of(&profile)));
            verdict.is_stripped = profile.is_stripped();
        } else if let (true, Reference::Stored(baseline)) = (self.update, reference) {
            // Another job may check the same baseline by another metric.
            let metrics =
                stored.iter().flat_map(|record| record.size.keys().copied()).chain([Metric::Raw, self.metric]);
            let measure =
                |metric: Metric| (metric, if metric == self.metric { size } else { metric.measure(&subject.bytes) });
            baseline.insert(
                &key,
                Record { size: metrics.map(measure).collect(), breakdown: Breakdown::of(&subject.profile(None)?) },
            );
        }
        Ok(verdict)
    }
}

fn describe(outcome: &Outcome, rows: usize, document: &mut Document) {
    let mut table = Table::new(["", outcome.metric.name(), "limit", "baseline", "change", "", "file"]);
    for &Verdict { ref file, passed, size, limit, baseline, .. } in &outcome.files {
        let [limit_cell, baseline_cell] = [limit, baseline].map(|bytes| bytes.map(grouped).unwrap_or_default());
        let [absolute, relative] =
            [change, relative_change].map(|cell| baseline.map(|it| cell(it, size)).unwrap_or_default());
        let status = if passed { "ok" } else { "OVER" };
        table.row([status.into(), grouped(size), limit_cell, baseline_cell, absolute, relative, file.clone()]);
    }
    document.table(table);
    for verdict in &outcome.files {
        let (Some(changes), Some(limit)) = (&verdict.changes, verdict.limit) else { continue };
        document.heading(format!("{} is {} bytes over its limit", verdict.file, grouped(verdict.size - limit)));
        if verdict.baseline.is_some() {
            diff::describe(changes, rows, document);
        } else {
            for (title, largest) in
                [("largest crates or namespaces", &changes.groups), ("largest functions or data", &changes.items)]
            {
                let mut table = Table::new(["bytes", title]);
                largest.iter().take(rows).for_each(|it| table.row([grouped(it.after), it.name.clone()]));
                document.table(table);
            }
        }
        if verdict.is_stripped {
            document.line(STRIPPED_ADVICE);
        }
    }
}
