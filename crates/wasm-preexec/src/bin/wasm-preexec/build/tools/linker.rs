//! wasm-ld, whoever calls it: links with relocations, and optimizes the result at once or keeps it for a later step.

use crate::build::modules::{self, Waiting};
use crate::build::process::{self, Line};
use crate::build::session::Session;
use crate::files::{self, Destination};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use wasm_preexec::Options;

/// Set while a shim waits for Cargo to end, and will then optimize what it linked.
pub const DEFER_VARIABLE: &str = "WASM_PREEXEC_BUILD_DEFER";

pub const EMIT_RELOCS: &str = "--emit-relocs";
const MAKE_NO_PROGRAM: [&str; 6] = ["-r", "--relocatable", "--version", "-v", "-V", "--help"];

pub enum Plan {
    Optimize(Box<Options>),
    /// Leaves the plain link in place.
    Defer,
    /// With the cause.
    LeaveAlone(String),
}

/// Runs the linker. `plan` is asked once there is a link with relocations.
pub fn run(
    session: &Session,
    linker: &Path,
    words: &[OsString],
    plan: impl FnOnce(&Line, &[u8]) -> Result<Plan>,
) -> Result<ExitCode> {
    let link_plainly = || process::run(Command::new(linker).args(words));
    let line = Line::of(words);
    let output = PathBuf::from(line.value(&["-o", "--output"]).unwrap_or("a.out"));
    if line.has(&MAKE_NO_PROGRAM)
        || modules::is_probe(&output)
        || !matches!(Destination::of(&output), Destination::File(_))
    {
        return link_plainly().map(process::exit_code);
    }

    let mut command = Command::new(linker);
    let attempt = command.args(words).arg(EMIT_RELOCS).output().with_context(|| process::cannot_run(&command))?;
    let Some(linked) = attempt.status.success().then(|| files::read(&output).ok()).flatten() else {
        // The fault may be with our flag, so the plain link decides, and prints its own errors.
        let status = link_plainly()?;
        if status.success() && output.exists() {
            modules::leave_alone(session, &output, "the link fails with --emit-relocs")?;
        }
        return Ok(process::exit_code(status));
    };

    // A file that is left here after an error would look up to date.
    let fail = |_: &anyhow::Error| _ = std::fs::remove_file(&output);
    match plan(&line, &linked).inspect_err(fail)? {
        Plan::Optimize(options) => {
            if modules::replace(session, &linked, &options, &output).inspect_err(fail)? {
                std::io::stdout().write_all(&attempt.stdout)?;
                std::io::stderr().write_all(&attempt.stderr)?;
                return Ok(ExitCode::SUCCESS);
            }
        }
        Plan::LeaveAlone(cause) => modules::leave_alone(session, &output, &cause).inspect_err(fail)?,
        Plan::Defer => {
            let status = link_plainly()?;
            if status.success() {
                Waiting::add(session, &output, &files::read(&output)?, session.keep(&linked)?)?;
            }
            return Ok(process::exit_code(status));
        }
    }
    link_plainly().map(process::exit_code)
}

/// The plan for a link whose caller does nothing more to it. A build that asks for relocations itself may read them.
pub fn usual_plan(session: &Session, line: &Line, linked: &[u8], keeps_debug_info: bool) -> Result<Plan> {
    if modules::awaits_bindgen(linked) || line.has(&[EMIT_RELOCS]) || std::env::var_os(DEFER_VARIABLE).is_some() {
        return Ok(Plan::Defer);
    }
    Ok(Plan::Optimize(session.options(keeps_debug_info.then_some("-g"))?.into()))
}
