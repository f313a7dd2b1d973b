//! The command line: a thin layer over the library.

mod document;
mod files;
mod numbers;
mod optimize;
mod summary;
mod watch;

use clap::Parser;
use document::plain;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Shrinks a WebAssembly module: runs its start-up code at build time, removes what only start-up needed, and
/// minifies the rest.
#[derive(Parser)]
#[command(name = "wasm-preexec", version, args_override_self = true, arg_required_else_help = true)]
struct CommandLine {
    #[command(flatten)]
    optimize: optimize::Arguments,
}

fn main() -> ExitCode {
    // A bare `-O` must not take the next word for its level.
    let words = std::env::args_os().map(|word| if word == "-O" { OsString::from("-Os") } else { word });
    let command_line = CommandLine::parse_from(words);
    // A panic comes back as an error that names the pass, which says more than the hook would.
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|value| value == "0") {
        std::panic::set_hook(Box::new(|_| {}));
    }
    // With this thread in the pool, a parallel loop starts without waking another.
    rayon::ThreadPoolBuilder::new().use_current_thread().build_global().ok();
    match optimize::run(&command_line.optimize) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            writeln!(std::io::stderr(), "error: {}", plain(&format!("{error:#}"))).ok();
            ExitCode::FAILURE
        }
    }
}
