//! `wasm-preexec build`: runs a build with this program in front of the tools that it calls.
//!
//! `shims` puts copies of this program where the build will look for its tools, and each acts as its file in `tools`
//! says. They share a `session`, in which `modules` notes what it has optimized, for the `report` at the end.

mod modules;
mod process;
mod report;
mod session;
mod shims;
mod tools;

pub use tools::{act_as_cargos_linker, act_as_shim};

use crate::files::Temporary;
use anyhow::{Context, Result, ensure};
use session::Session;
use shims::Shims;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print no report
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    options: wasm_preexec::Options,

    /// The build, with its own arguments
    #[arg(last = true, required = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// `flags` are the words that `arguments` were parsed from, up to the command.
pub fn run(arguments: &Arguments, flags: &[OsString]) -> Result<ExitCode> {
    ensure!(arguments.options.linked.is_none(), "a build needs no --linked: it keeps the linker's output itself");
    let (name, words) = arguments.command.split_first().context("no command")?;
    let missing = || format!("cannot find the command {}", name.display());
    let program = process::find(name).with_context(missing)?;

    let folder = Temporary::folder().context("cannot make a temporary folder")?;
    let outer = Session::current();
    // A build within a build is steered already.
    let variables = if outer.is_some() { Vec::new() } else { tools::steer(&Shims::new()?, &program)? };
    let session = Session::start(folder.path(), flags, &variables, outer)?;

    let path = variables.iter().find(|(name, _)| *name == "PATH").map(|(_, path)| path.clone());
    let program = which::which_in(name, path.or_else(|| std::env::var_os("PATH")), ".").with_context(missing)?;
    let mut command = Command::new(program);
    session.admit(command.args(words).envs(variables));
    let status = process::run(&mut command)?;

    if status.success() {
        modules::replace_own_links(&session)?;
    }
    report::place_symbol_maps(&session)?;
    if !arguments.quiet {
        report::print(&session, status.success());
    }
    Ok(process::exit_code(status))
}
