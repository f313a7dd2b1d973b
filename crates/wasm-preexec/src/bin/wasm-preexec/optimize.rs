//! The main command: optimizes one file.

use crate::document::Document;
use crate::files::{Destination, Staged};
use crate::source_maps::SourceMaps;
use crate::summary::{Sizes, Summary};
use crate::watch::{Watch, Wishes};
use crate::{document, files};
use anyhow::{Context, Result, anyhow, ensure};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use wasm_preexec::size::SymbolMap;
use wasm_preexec::{Error, Optimized, Options, Report};

#[derive(clap::Args)]
pub struct Arguments {
    /// A module or component, binary or text; - reads standard input
    #[arg(required = true, value_hint = clap::ValueHint::FilePath)]
    pub input: Option<PathBuf>,

    /// Without this, clap takes a second file for a misplaced subcommand.
    #[arg(hide = true, value_name = "EXTRA", value_parser = |_: &str| Err::<String, _>("there is one input, and -o names the output"))]
    _extra: Option<String>,

    /// Where to write the result, which may be the input; - is standard output. Without it, only report
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Write the text format, as a name that ends in .wat does; to standard output if there is no -o
    #[arg(short = 'S', long)]
    pub emit_text: bool,

    /// Print no report
    #[arg(short, long)]
    pub quiet: bool,

    /// Print only the report's notes
    #[arg(long, conflicts_with = "quiet")]
    pub notes_only: bool,

    /// Print the report as JSON, on standard output unless the module goes there
    #[arg(long, overrides_with_all = ["quiet", "notes_only"])]
    pub json: bool,

    #[command(flatten)]
    pub options: Options,

    #[command(flatten)]
    pub source_maps: SourceMaps,

    /// Print the time that each pass took
    #[arg(long, help_heading = "Passes")]
    pub time_passes: bool,

    /// Print a unified diff of the text after each pass
    #[arg(long, help_heading = "Passes")]
    pub print_diff: bool,

    /// Find the first pass and function after which this shell command fails. It gets a module's path in place of {},
    /// or else as its last argument
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["output", "emit_text", "json"], help_heading = "Passes")]
    pub bisect: Option<String>,
}

/// A panic comes back as an error that names the pass, which says more than the hook would.
pub fn silence_panics() {
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|value| value == "0") {
        std::panic::set_hook(Box::new(|_| {}));
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    silence_panics();
    let input_path = arguments.input.as_deref().context("no input file")?;
    let output_path = arguments.output.as_deref().or(arguments.emit_text.then_some(Path::new("-")));
    let destination = output_path.map(Destination::of);
    let to_stdout = destination.as_ref().is_some_and(Destination::is_stdout);
    ensure!(
        !to_stdout || arguments.emit_text || !std::io::stdout().is_terminal(),
        "a binary module would garble the terminal: add -S for text, or name a file with -o"
    );
    ensure!(
        !arguments.options.symbol_map || !matches!(destination, None | Some(Destination::Stream(_))),
        "--symbol-map needs -o FILE, beside which it writes FILE.symbols"
    );
    let name = files::input_name(input_path);
    let source = files::read(input_path)?;
    let input = wasm_preexec::to_binary(&source).with_context(|| name.clone())?;

    if let Some(test) = &arguments.bisect {
        return files::print(&crate::bisect::run(&input, &arguments.options, test)?);
    }

    let options = Options { source_map: arguments.source_maps.read()?, ..arguments.options.clone() };
    let reports = !arguments.quiet && !arguments.notes_only;
    let mut watch =
        Watch::showing(Wishes { progress: reports, timings: arguments.time_passes, diffs: arguments.print_diff });
    let measure = |bytes: &[u8]| reports.then(|| Sizes::of(bytes));
    let (optimized, before) =
        alongside(|| wasm_preexec::optimize_observed(&input, &options, &mut watch), || measure(&input));
    let timings = watch.finish();
    let mut optimized =
        optimized.map_err(|error| with_advice(error, &input, &options)).with_context(|| name.clone())?;
    inherit_names(&mut optimized, input_path, &input);
    let (staged, after) = alongside(
        || output_path.map(|path| stage(path, &optimized, arguments)).transpose(),
        || measure(&optimized.bytes),
    );
    let staged = staged?;

    let summary = Summary { before, after, report: &optimized.report, timings };
    if arguments.notes_only {
        files::print_to_stderr(&notes(&optimized.report).for_terminal(None));
    }
    if !arguments.json {
        let width = terminal_size::terminal_size_of(std::io::stderr()).map(|(width, _)| width);
        files::print_to_stderr(&summary.document(&name, output_path).for_terminal(width));
    } else if to_stdout {
        files::print_to_stderr(&document::json(&summary));
    } else {
        files::print(&document::json(&summary))?;
    }
    staged.map_or(Ok(()), Staged::commit)
}

fn notes(report: &Report) -> Document {
    let mut document = Document::default();
    for note in &report.notes {
        document.line(format!("note: {note}"));
    }
    for frozen in &report.preexec.frozen {
        document.line(format!("note: frozen: {}, from {}", frozen.what, frozen.import));
    }
    document
}

/// The input may be the output of an earlier run, whose names are now only in the map beside it.
fn inherit_names(optimized: &mut Optimized, input_path: &Path, input: &[u8]) {
    let Some(map) = &mut optimized.symbol_map else { return };
    let earlier = std::fs::read(files::symbol_map_beside(input_path)).ok();
    if let Some(earlier) = earlier.and_then(|json| SymbolMap::from_json(&json).ok())
        && earlier.describes(input)
    {
        map.inherit(earlier);
    }
    if !map.has_names() {
        optimized.report.notes.push("the input is stripped, so the symbol map has no names".into());
    }
}

/// Runs `main` on this thread, and `aside` on any that is idle.
fn alongside<A, B: Default + Send>(main: impl FnOnce() -> A, aside: impl FnOnce() -> B + Send) -> (A, B) {
    let mut second = B::default();
    let first = rayon::in_place_scope(|scope| {
        scope.spawn(|_| second = aside());
        main()
    });
    (first, second)
}

fn stage(path: &Path, optimized: &Optimized, arguments: &Arguments) -> Result<Staged> {
    let is_text = arguments.emit_text || path.extension().is_some_and(|extension| extension == "wat");
    let text = is_text.then(|| wasmprinter::print_bytes(&optimized.bytes)).transpose()?;
    let mut outputs = vec![(path, text.as_ref().map_or(&optimized.bytes[..], String::as_bytes))];
    let symbol_map = optimized.symbol_map.as_ref().map(|map| (files::symbol_map_beside(path), map.to_json()));
    outputs.extend(symbol_map.iter().map(|(path, json)| (path.as_path(), json.as_bytes())));
    let source_map = optimized.source_map.as_ref().map(String::as_bytes);
    outputs.extend(arguments.source_maps.output_source_map.as_deref().zip(source_map));
    Staged::new(&outputs)
}

/// Looks for passes to skip that get around an internal error, and advises only what has worked.
fn with_advice(error: Error, input: &[u8], options: &Options) -> anyhow::Error {
    let Error::Internal { mut step, .. } = error else { return error.into() };
    let mut skipping = options.clone();
    while step.is_optional() && !skipping.skipped.contains(&step) {
        skipping.skipped.push(step);
        match wasm_preexec::optimize(input, &skipping) {
            Ok(_) => {
                let flag = crate::bisect::skip_flag(&skipping.skipped[options.skipped.len()..]);
                return anyhow!("{error}; nothing was written, and {flag} gets around this bug");
            }
            Err(Error::Internal { step: next, .. }) => step = next,
            Err(_) => break,
        }
    }
    anyhow!("{error}; nothing was written")
}
