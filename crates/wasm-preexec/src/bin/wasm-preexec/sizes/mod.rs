//! The commands that explain and gate a module's size, and what they share.

pub mod check;
pub mod diff;
pub mod size;
mod treemap;
pub mod why;

use crate::document::{Document, plain};
use crate::files::{self, Staged};
use anyhow::{Context, Result, bail};
use serde::Serialize;
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use wasm_preexec::size::{Profile, SymbolMap};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// How many rows each list has; 0 is all [default: a screenful, or all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    rows: Option<usize>,

    /// Print JSON
    #[arg(long, group = "format")]
    json: bool,

    /// Print Markdown, for a pull request or a job summary
    #[arg(long, group = "format")]
    markdown: bool,

    /// Write to a file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// How much of a list of changes is shown.
#[derive(Clone, Copy)]
struct ChangeRows {
    most: usize,
    /// Whether changes that are slight beside the largest are left to the last row.
    folds_slight: bool,
}

impl Output {
    fn change_rows(&self, default: usize) -> ChangeRows {
        ChangeRows { most: self.rows_or(default), folds_slight: self.rows.is_none() }
    }

    fn rows_or(&self, default: usize) -> usize {
        match self.rows {
            None if !self.json => default,
            None | Some(0) => usize::MAX,
            Some(rows) => rows,
        }
    }

    fn rows(&self) -> usize {
        self.rows_or(20)
    }

    fn show<T: Serialize>(&self, result: &T, describe: impl FnOnce(&T, &mut Document)) -> Result<()> {
        self.write(&self.render(result, describe))
    }

    fn render<T: Serialize>(&self, result: &T, describe: impl FnOnce(&T, &mut Document)) -> String {
        if self.json {
            return crate::document::json(result);
        }
        let mut document = Document::default();
        describe(result, &mut document);
        match self.output {
            _ if self.markdown => document.for_markdown(),
            Some(_) => anstream::adapter::strip_str(&document.for_terminal(None)).to_string(),
            None => document.for_terminal(terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width)),
        }
    }

    /// Refuses a report that would replace a module, or one of the command's own inputs.
    fn spare<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        let Some(path) = &self.output else { return Ok(()) };
        let is_input = |input: &PathBuf| {
            let is_report = |file: &Path| path.is_file() && same_file::is_same_file(file, path).unwrap_or(false);
            input.is_file() && (is_report(input) || is_report(&files::symbol_map_beside(input)))
        };
        if path.extension().is_some_and(|extension| extension == "wasm") || inputs.into_iter().any(is_input) {
            bail!("-o names a file for the report, which must not replace {}", path.display());
        }
        Ok(())
    }

    fn write(&self, text: &str) -> Result<()> {
        self.write_with(text, &[])
    }

    /// The other files change only if the report can be written.
    fn write_with(&self, text: &str, others: &[(&Path, &[u8])]) -> Result<()> {
        let report = self.output.as_deref().map(|path| (path, text.as_bytes()));
        let staged = Staged::new(&Vec::from_iter(others.iter().copied().chain(report)))?;
        if report.is_none() {
            files::print(text)?;
        }
        staged.commit()
    }
}

/// A file to analyze.
struct Subject {
    path: PathBuf,
    name: String,
    bytes: Vec<u8>,
}

impl Subject {
    fn read(path: &Path) -> Result<Subject> {
        Subject::new(path, files::read(path)?)
    }

    fn new(path: &Path, source: Vec<u8>) -> Result<Subject> {
        let name = files::input_name(path);
        let bytes = match wasm_preexec::to_binary(&source).with_context(|| name.clone())? {
            Cow::Owned(encoded) => encoded,
            Cow::Borrowed(_) => source,
        };
        Ok(Subject { path: path.into(), name, bytes })
    }

    /// Takes names from `symbol_map`, or else from the map beside the file, if there is one.
    fn profile(&self, symbol_map: Option<&Path>) -> Result<Profile<'_>> {
        let beside = files::symbol_map_beside(&self.path);
        let read = |path: &Path| SymbolMap::from_json(&files::read(path)?).with_context(|| files::input_name(path));
        let mut map = symbol_map.or(beside.is_file().then_some(&beside)).map(read).transpose()?;
        if symbol_map.is_none() && map.take_if(|map| !map.describes(&self.bytes)).is_some() {
            let warning = format!("warning: {} was written for another build, and is ignored", beside.display());
            files::print_to_stderr(&(plain(&warning) + "\n"));
        }
        Profile::of(&self.bytes, map.as_ref()).with_context(|| self.name.clone())
    }
}

const STRIPPED_ADVICE: &str = "Most functions have no name. Optimize a module that has names, with --symbol-map or -g.";
