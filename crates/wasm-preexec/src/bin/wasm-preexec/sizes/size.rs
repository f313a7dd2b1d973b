//! `size`: where a file's bytes go.

use super::{Output, STRIPPED_ADVICE, Subject, treemap};
use crate::document::{Document, Table};
use crate::numbers::{grouped, share};
use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;
use wasm_preexec::size::{Entry, Group, Kind, Metric};

#[derive(clap::Args)]
pub struct Arguments {
    /// A module or component
    file: PathBuf,

    /// Take names from this map [default: FILE.symbols, if it exists]
    #[arg(long, value_name = "MAP")]
    symbol_map: Option<PathBuf>,

    /// Order by retained bytes, not by own bytes
    #[arg(long)]
    retained: bool,

    /// Leave out the brotli size, which takes about two seconds a megabyte
    #[arg(long)]
    no_brotli: bool,

    #[command(flatten)]
    output: Output,

    /// Print a web page with a treemap
    #[arg(long, group = "format", help_heading = "Output")]
    html: bool,
}

#[derive(Serialize)]
struct Sizes<'a> {
    file: &'a str,
    size: BTreeMap<Metric, u64>,
    unreachable: u64,
    sections: Vec<Section<'a>>,
    groups: Vec<Group>,
    items: Vec<&'a Entry>,
}

#[derive(Serialize)]
struct Section<'a> {
    name: &'a str,
    own: u64,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    arguments.output.spare(arguments.symbol_map.iter().chain([&arguments.file]))?;
    let subject = Subject::read(&arguments.file)?;
    let profile = subject.profile(arguments.symbol_map.as_deref())?;
    let metrics = Metric::ALL.into_par_iter().filter(|&metric| !(metric == Metric::Brotli && arguments.no_brotli));
    let size = metrics.map(|metric| (metric, metric.measure(&subject.bytes))).collect();
    if arguments.html {
        return arguments.output.write(&treemap::page(&subject.name, &totals(&size), &profile));
    }

    let rows = arguments.output.rows();
    let key = |own, retained| Reverse(if arguments.retained { retained } else { own });
    let mut groups = profile.groups(if arguments.retained { usize::MAX } else { rows });
    groups.sort_by_key(|group| key(group.own, group.retained));
    groups.truncate(rows);
    let is_listed = |it: &&Entry| it.own > 0 || arguments.retained && it.retained > 0 && it.kind != Kind::Root;
    let mut items: Vec<_> = profile.entries.iter().filter(is_listed).collect();
    let counts = [profile.group_sizes().len(), items.len()];
    items.sort_by_key(|item| key(item.own, item.retained));
    items.truncate(rows);

    let sections = profile.sections.iter().map(|(name, &own)| Section { name, own }).collect();
    let unreachable = profile.entries.iter().filter(|entry| !entry.reachable).map(|entry| entry.own).sum();
    arguments.output.show(
        &Sizes { file: &subject.name, size, unreachable, sections, groups, items },
        |sizes, document| {
            describe(sizes, counts, document);
            if profile.is_stripped() {
                document.line(STRIPPED_ADVICE);
            }
        },
    )
}

fn totals(size: &BTreeMap<Metric, u64>) -> String {
    Vec::from_iter(size.iter().map(|(metric, &bytes)| format!("{} bytes {}", grouped(bytes), metric.name()))).join(", ")
}

/// `counts` are the numbers of groups and items before the lists were cut.
fn describe(sizes: &Sizes, counts: [usize; 2], document: &mut Document) {
    let total = sizes.size[&Metric::Raw];
    document.heading(sizes.file);
    document.line(totals(&sizes.size));

    let mut sections = Table::new(["bytes", "", "section"]);
    sizes.sections.iter().for_each(|it| sections.row([grouped(it.own), share(it.own, total), it.name.into()]));
    document.table(sections);

    let groups = Vec::from_iter(sizes.groups.iter().map(|it| (it.own, it.retained, &it.name)));
    let items = Vec::from_iter(sizes.items.iter().map(|it| (it.own, it.retained, &it.name)));
    for ((title, rows), count) in [("crate or namespace", groups), ("function or data", items)].into_iter().zip(counts)
    {
        let mut table = Table::new(["own", "", "retained", "", title]);
        for &(own, retained, name) in &rows {
            table.row([grouped(own), share(own, total), grouped(retained), share(retained, total), name.clone()]);
        }
        if count > rows.len() {
            let rest = total - rows.iter().map(|row| row.0).sum::<u64>();
            let label = format!("({} more)", grouped((count - rows.len()) as u64));
            table.row([grouped(rest), share(rest, total), String::new(), String::new(), label]);
        }
        document.table(table);
    }
    if sizes.unreachable > 0 {
        document.line(format!("Nothing reaches {} bytes of code and data.", grouped(sizes.unreachable)));
    }
}
