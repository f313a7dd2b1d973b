//! `why`: what keeps a function, an object or a crate in the module.

use super::{Output, STRIPPED_ADVICE, Subject};
use crate::document::Document;
use crate::numbers::grouped;
use anyhow::{Result, bail};
use serde::Serialize;
use std::path::PathBuf;
use wasm_preexec::size::{Entry, is_guess};

const GUESS_ADVICE: &str = "A step through the table is a guess: any indirect call counts as reaching every function in it. \
    For true chains, optimize with --symbol-map and relocations, which `build` and --linked provide.";

#[derive(clap::Args)]
pub struct Arguments {
    /// A module or component
    file: PathBuf,

    /// A function, data object, import, crate or namespace, or a part of a name
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,

    /// Take names from this map [default: FILE.symbols, if it exists]
    #[arg(long, value_name = "MAP")]
    symbol_map: Option<PathBuf>,

    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Reasons<'a> {
    matches: Vec<&'a Entry>,
    /// How many roots reach a match, which is how many chains there are to show.
    roots: usize,
    chains: Vec<Vec<&'a Entry>>,
    /// One for each chain.
    guessed: Vec<bool>,
    /// For each step of each chain: the offset of the field that points to the next, if it is an object.
    fields: Vec<Vec<Option<u64>>>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    arguments.output.spare(arguments.symbol_map.iter().chain([&arguments.file]))?;
    let subject = Subject::read(&arguments.file)?;
    let profile = subject.profile(arguments.symbol_map.as_deref())?;
    let matches = profile.find(&arguments.name);
    if matches.entries().len() == 0 {
        let advice =
            if profile.is_stripped() { STRIPPED_ADVICE } else { "It may be inlined; `size -n 0` lists every name." };
        bail!("{}: no name holds `{}`. {advice}", subject.name, arguments.name);
    }
    let chains = matches.chains();
    let (roots, chains) = (chains.len(), chains.take(arguments.output.rows_or(5)).collect::<Vec<_>>());
    let guessed = chains.iter().map(|chain| is_guess(chain)).collect();
    let fields = chains.iter().map(|chain| profile.fields_along(chain)).collect();
    let reasons = Reasons { matches: matches.entries().collect(), roots, chains, guessed, fields };
    arguments.output.show(&reasons, |reasons, document| describe(reasons, &arguments.name, document))
}

fn describe(Reasons { matches, roots, chains, guessed, fields }: &Reasons, name: &str, document: &mut Document) {
    let own = grouped(matches.iter().map(|entry| entry.own).sum());
    if let [entry] = matches[..] {
        document.heading(&entry.name);
        document.line(format!("{own} bytes, {} retained", grouped(entry.retained)));
    } else {
        document.heading(name);
        document.line(format!("{} matches, {own} bytes in all", matches.len()));
    }
    for ((chain, &is_guess), fields) in chains.iter().zip(guessed).zip(fields) {
        let Some((root, steps)) = chain.split_first() else { continue };
        document.heading(if is_guess { format!("{} (a guess)", root.name) } else { root.name.clone() });
        for (step, field) in steps.iter().zip(&fields[1..]) {
            let place = field.map(|offset| format!(", at +{offset}")).unwrap_or_default();
            document.item(1, format!("{}{place}", step.name));
        }
    }
    match roots - chains.len() {
        _ if *roots == 0 => document.line("Nothing reaches it, so optimizing removes it."),
        0 => {}
        more => document.heading(format!("and {more} more, which -n 0 shows")),
    }
    if guessed.contains(&true) {
        document.line(GUESS_ADVICE);
    }
}
