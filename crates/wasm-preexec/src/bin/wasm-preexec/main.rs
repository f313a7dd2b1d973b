//! The command line: a thin layer over the library.

mod bisect;
mod build;
mod document;
mod files;
mod lazy_statics;
mod numbers;
mod optimize;
mod sizes;
mod source_maps;
mod stand_in;
mod start_up;
mod summary;
mod wasm_opt;
mod watch;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use wasm_preexec::Step;

const NAME: &str = "wasm-preexec";

const EXAMPLES: &str = "\
Examples:
  wasm-preexec build -- wasm-pack build                 optimize all that a build links
  wasm-preexec app.wasm -o app.min.wasm                 optimize one module
  wasm-preexec app.wasm -o app.wasm --init setup        in place, with an entry of your own
  wasm-preexec app.wasm -o app.min.wasm --symbol-map    keep the names aside, for the commands below
  wasm-preexec size app.min.wasm --html -o size.html    draw a treemap
  wasm-preexec why app.min.wasm core::fmt::write        find what keeps a function alive
  wasm-preexec check app.min.wasm --max-size 300kB      fail a build that is too big

`build` gives the smallest output. Without it, link with --emit-relocs.
Exit status: 0 for success, 1 for an error, 2 for wrong usage, 3 for a file over its budget.";

const BUILD_EXAMPLES: &str = "\
Examples:
  wasm-preexec build -- wasm-pack build --target web
  wasm-preexec build -- em++ -Oz main.cpp -o app.js
  wasm-preexec build --symbol-map -- make -j8

Exit status: that of the command, or 1 if it cannot be run.";

const CHECK_EXAMPLES: &str = "\
Examples:
  wasm-preexec check app.wasm --max-size 300kB --metric brotli
  wasm-preexec check app.wasm --baseline sizes.json --update
  wasm-preexec check app.wasm --baseline sizes.json --max-growth 1% --markdown
  wasm-preexec check 'dist/*.wasm' 'dist/*.js' --max-total 300kB
  wasm-preexec check --baseline-rev origin/main         with the budgets in size-budget.toml

Exit status: 0 within budget, 3 over it, 1 for an error, 2 for wrong usage.";

/// Shrinks a WebAssembly module: runs its start-up code at build time, removes what only start-up needed, and
/// minifies the rest.
#[derive(Parser)]
#[command(name = NAME, version, after_help = EXAMPLES, args_override_self = true, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    optimize: optimize::Arguments,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a build as it is, and optimize each module that it links
    #[command(after_help = BUILD_EXAMPLES)]
    Build(Box<build::Arguments>),
    /// Show where the bytes go, by section, crate or namespace, function and data object
    Size(sizes::size::Arguments),
    /// Show the shortest chains from the exports to a function, an object or a crate
    Why(sizes::why::Arguments),
    /// Show what grew, shrank, came and went between two builds
    Diff(sizes::diff::Arguments),
    /// Fail if a file is over its budget, and say what grew
    #[command(after_help = CHECK_EXAMPLES)]
    Check(sizes::check::Arguments),
    /// List the passes
    Passes,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Take a command line of wasm-opt's. A link to this program under that name does the same
    #[command(disable_help_flag = true)]
    WasmOpt {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    // With this thread in the pool, a parallel loop starts without waking another.
    rayon::ThreadPoolBuilder::new().use_current_thread().build_global().ok();
    act(std::env::args_os().collect()).unwrap_or_else(|error| {
        files::print_to_stderr(&format!("error: {}\n", document::plain(&format!("{error:#}"))));
        ExitCode::FAILURE
    })
}

/// This program may have been called in another tool's place.
fn act(mut words: Vec<OsString>) -> Result<ExitCode> {
    let arguments = words.get(1..).unwrap_or_default();
    if let Some(outcome) = build::act_as_shim(arguments) {
        return outcome;
    }
    if arguments.first().is_some_and(|first| first == "-flavor") {
        return build::act_as_cargos_linker(arguments);
    }
    if words.first().is_some_and(|program| Path::new(program).file_stem() == Some("wasm-opt".as_ref())) {
        return stand_in::run(arguments.into()).map(|()| ExitCode::SUCCESS);
    }
    // A bare `-O` must not take the next word for its level. What follows `--` is not ours to change.
    let own_count = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words[..own_count].iter_mut().filter(|word| *word == "-O").for_each(|word| *word = "-Os".into());
    run(CommandLine::parse_from(&words), &words[..own_count])
}

fn run(command_line: CommandLine, own_words: &[OsString]) -> Result<ExitCode> {
    match command_line.command {
        None => optimize::run(&command_line.optimize)?,
        Some(Command::Build(arguments)) => return build::run(&arguments, &own_words[2..]),
        Some(Command::Size(arguments)) => sizes::size::run(&arguments)?,
        Some(Command::Why(arguments)) => sizes::why::run(&arguments)?,
        Some(Command::Diff(arguments)) => sizes::diff::run(&arguments)?,
        Some(Command::Check(arguments)) => return sizes::check::run(&arguments),
        Some(Command::Passes) => {
            files::print(&String::from_iter(Step::optional().map(|step| format!("{step:20}{}\n", step.summary()))))?
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), NAME, &mut script);
            files::print(&String::from_utf8_lossy(&script))?
        }
        Some(Command::WasmOpt { arguments }) => stand_in::run(arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}
