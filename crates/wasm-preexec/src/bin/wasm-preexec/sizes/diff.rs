//! `diff`: what grew, shrank, came and went between two builds.

use super::{ChangeRows, Output, STRIPPED_ADVICE, Subject};
use crate::document::{Document, unified_diff};
use crate::numbers::{change_row, change_table, grouped};
use anyhow::{Result, bail};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use wasm_preexec::size::{Breakdown, Change, Changes, Entry, Metric, Profile};

#[derive(clap::Args)]
pub struct Arguments {
    /// The earlier module or component
    old: PathBuf,

    /// The later one
    new: PathBuf,

    /// Show a unified diff of this function's text
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// Take OLD's names from this map [default: OLD.symbols, if it exists]
    #[arg(long, value_name = "MAP")]
    old_symbol_map: Option<PathBuf>,

    /// Take NEW's names from this map [default: NEW.symbols, if it exists]
    #[arg(long, value_name = "MAP")]
    new_symbol_map: Option<PathBuf>,

    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Difference {
    before: BTreeMap<Metric, u64>,
    after: BTreeMap<Metric, u64>,
    #[serde(flatten)]
    changes: Changes,
}

#[derive(Serialize)]
struct FunctionDifference<'a> {
    function: &'a str,
    diff: String,
}

const METRICS: [Metric; 2] = [Metric::Raw, Metric::Gzip];

pub fn run(arguments: &Arguments) -> Result<()> {
    let maps = arguments.old_symbol_map.iter().chain(&arguments.new_symbol_map);
    arguments.output.spare(maps.chain([&arguments.old, &arguments.new]))?;
    let (old, new) = (Subject::read(&arguments.old)?, Subject::read(&arguments.new)?);
    let profiles =
        [old.profile(arguments.old_symbol_map.as_deref())?, new.profile(arguments.new_symbol_map.as_deref())?];
    if let Some(name) = &arguments.function {
        let function = one_function(&profiles, name)?;
        let [old_text, new_text] = profiles.each_ref().map(|profile| text_of(profile, function));
        let diff = unified_diff((&old.name, &old_text), (&new.name, &new_text));
        return arguments.output.show(&FunctionDifference { function, diff }, |it, document| match it.diff.as_str() {
            "" => document.line(format!("{function} is the same in both")),
            diff => document.diff(diff),
        });
    }

    let [before, after] = [&old, &new].map(|it| METRICS.map(|metric| (metric, metric.measure(&it.bytes))).into());
    let changes = Breakdown::of(&profiles[0]).changes_to(&Breakdown::of(&profiles[1]));
    arguments.output.show(&Difference { before, after, changes }, |Difference { before, after, changes }, document| {
        document.heading(format!("{} -> {}", old.name, new.name));
        let mut totals = change_table("total");
        METRICS.iter().for_each(|metric| totals.row(change_row(metric.name(), before[metric], after[metric])));
        document.table(totals);
        describe(changes, arguments.output.change_rows(20), document);
        if profiles.iter().any(Profile::is_stripped) {
            document.line(STRIPPED_ADVICE);
        }
    })
}

fn one_function<'a>(profiles: &'a [Profile; 2], name: &str) -> Result<&'a str> {
    let matches = profiles.each_ref().map(|profile| profile.find(name));
    let functions = matches.iter().flat_map(|it| it.entries()).filter(|entry| entry.has_body());
    let names = Vec::from_iter(BTreeSet::from_iter(functions.map(Entry::lasting_name)));
    match names[..] {
        [] => bail!("neither module has a function whose name holds `{name}`"),
        [function] => Ok(function),
        _ if let Some(function) = names.iter().find(|&&it| it == name) => Ok(function),
        _ => bail!("{} functions match `{name}`, such as {}", names.len(), names[..names.len().min(3)].join(" and ")),
    }
}

/// Instances of a generic function share a name, and follow one another.
fn text_of(profile: &Profile, name: &str) -> String {
    profile
        .entries
        .iter()
        .filter(|entry| entry.lasting_name() == name)
        .filter_map(|entry| profile.text_of(entry))
        .collect()
}

/// Any edit moves indices and addresses, which makes other functions a few bytes longer or shorter.
fn shown_count(changes: &[Change], rows: ChangeRows) -> usize {
    const MOST_SLIGHT_BYTES: u64 = 64;
    const SLIGHT_RATIO: u64 = 20;
    let bytes = |change: &Change| change.before.abs_diff(change.after);
    let slight = changes.first().map_or(0, |largest| MOST_SLIGHT_BYTES.min(bytes(largest) / SLIGHT_RATIO));
    let notable = changes.iter().take_while(|change| bytes(change) > slight).count();
    // A last row for a single change would save nothing.
    let folds = rows.folds_slight && changes.len() > notable + 1;
    rows.most.min(if folds { notable } else { changes.len() })
}

pub(super) fn describe(changes: &Changes, rows: ChangeRows, document: &mut Document) {
    let lists =
        [("section", &changes.sections), ("crate or namespace", &changes.groups), ("function or data", &changes.items)];
    for (title, changes) in lists {
        let mut table = change_table(title);
        let (shown, rest) = changes.split_at(shown_count(changes, rows));
        for &Change { ref name, before, after, before_is_bound } in shown {
            let mut row = change_row(name, before, after);
            if before_is_bound {
                (row[0], row[2], row[3]) = (format!("≤ {}", row[0]), format!("≥ {}", row[2]), String::new());
            }
            table.row(row);
        }
        if !rest.is_empty() {
            let (before, after) =
                rest.iter().fold((0_u64, 0), |sum, it| (sum.0.saturating_add(it.before), sum.1 + it.after));
            table.row(change_row(&format!("({} more)", grouped(rest.len() as u64)), before, after));
        }
        document.table(table);
    }
}
