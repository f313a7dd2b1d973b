//! `check`: the gate for CI.

use super::{Output, STRIPPED_ADVICE, Subject, diff};
use crate::document::{Document, Table};
use crate::files::{self, Lock};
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
    Module(Record),
    Stored(Baseline),
}

struct Measured {
    name: String,
    key: String,
    record: Record,
    is_stripped: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    arguments.output.spare(arguments.files.iter().chain(&arguments.baseline))?;
    let measured: Vec<_> = arguments.files.iter().map(|path| arguments.measure(path)).collect::<Result<_>>()?;
    let to_update = arguments.baseline.as_deref().filter(|_| arguments.update);
    let _lock = to_update.map(Lock::take).transpose()?;
    let reference =
        arguments.baseline.as_deref().map_or(Ok(Reference::Nothing), |path| arguments.read_reference(path))?;
    let records = Vec::from_iter(measured.iter().map(|file| (file.key.as_str(), &file.record)));
    let earlier = match &reference {
        Reference::Nothing => vec![None; records.len()],
        Reference::Module(module) => vec![Some(module); records.len()],
        Reference::Stored(stored) => stored.pair(&records).into_iter().map(|pair| Some(pair?.1)).collect(),
    };
    let files: Vec<_> =
        measured.iter().zip(earlier).map(|(file, earlier)| arguments.check(file, earlier)).collect::<Result<_>>()?;
    let outcome = Outcome { passed: files.iter().all(|file| file.passed), metric: arguments.metric, files };

    let mut updated = None;
    if let (Some(path), Reference::Stored(mut baseline), true) = (to_update, reference, outcome.passed) {
        baseline.update(&records, |path| Path::new(path).exists());
        updated = Some((path, baseline.to_json()));
    }
    let report = arguments.output.render(&outcome, |outcome, document| {
        describe(outcome, arguments.output.rows_or(10), document);
        updated.iter().for_each(|(path, _)| document.line(format!("Updated {}", path.display())));
    });
    let updated = updated.as_ref().map(|(path, json)| (*path, json.as_bytes()));
    arguments.output.write_with(&report, updated.as_slice())?;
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
        Ok(Reference::Module(self.record(&Subject::new(path, source)?)?.0))
    }

    fn record(&self, subject: &Subject) -> Result<(Record, bool)> {
        let profile = subject.profile(None)?;
        let metrics = Metric::ALL.into_iter().filter(|&it| self.update || it == self.metric || it == Metric::Raw);
        let size = metrics.map(|metric| (metric, metric.measure(&subject.bytes))).collect();
        Ok((Record { size, breakdown: Breakdown::of(&profile) }, profile.is_stripped()))
    }

    fn measure(&self, path: &Path) -> Result<Measured> {
        let subject = Subject::read(path)?;
        subject.validate()?;
        let (record, is_stripped) = self.record(&subject)?;
        let here = std::env::current_dir().unwrap_or_default();
        let key = path.strip_prefix(here).unwrap_or(path).to_string_lossy().into_owned();
        Ok(Measured { name: subject.name, key, record, is_stripped })
    }

    fn check(&self, file: &Measured, earlier: Option<&Record>) -> Result<Verdict> {
        let size = file.record.size[&self.metric];
        let baseline = earlier.and_then(|record| record.size.get(&self.metric)).copied();
        if baseline.is_none() && self.baseline.is_some() && !self.update {
            bail!("the baseline has no {} size for {}; --update adds it", self.metric.name(), file.name)
        }
        let growth = self.max_growth.or(self.max_size.is_none().then_some(Growth::Bytes(0))).filter(|_| !self.update);
        let limit = growth
            .zip(baseline)
            .map(|(growth, baseline)| growth.limit(baseline))
            .into_iter()
            .chain(self.max_size)
            .min();
        let passed = limit.is_none_or(|limit| size <= limit);
        let old = earlier.map(|record| record.breakdown.clone()).unwrap_or_default();
        let changes = (!passed).then(|| old.changes_to(&file.record.breakdown));
        Ok(Verdict { file: file.name.clone(), passed, size, limit, baseline, changes, is_stripped: file.is_stripped })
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
