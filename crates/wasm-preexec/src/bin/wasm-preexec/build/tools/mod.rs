//! How each tool is made to call a shim, and what that shim does.

mod bindgen;
mod cargo;
mod clang;
mod dioxus;
mod emscripten;
mod linker;
mod rustc;
mod wasm_opt;

pub use rustc::act_as_cargos_linker;

use super::process;
use super::session::{Session, Variables};
use super::shims::{self, Shims};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

/// Holds a folder for each tool on the `PATH`, so that the build sees no shim for a tool that it lacks.
const ON_PATH: &str = "path";

/// worker-build takes its wasm-opt from here.
const WASM_OPT_VARIABLE: &str = "WASM_OPT_BIN";

/// Makes the shims, and returns the variables that lead a build to them. `program` is the build's command.
pub fn steer(shims: &Shims, program: &Path) -> Result<Variables> {
    let linkers = clang::linker_names();
    let replaced = ["cargo", "wasm-bindgen"].into_iter().chain(linkers.iter().map(String::as_str));
    let mut path = Vec::new();
    // We can do wasm-opt's work ourselves, which spares wasm-pack and trunk a download.
    for tool in replaced.filter(|tool| process::find(tool).is_some()).chain([wasm_opt::NAME]) {
        path.push(shims.add_all(&format!("{ON_PATH}/{tool}"), [tool])?);
    }
    let path = std::env::join_paths(path.into_iter().chain(process::folders("PATH")))?;

    let mut variables = vec![("PATH", path), (WASM_OPT_VARIABLE, shims.add("worker-build", wasm_opt::NAME)?.into())];
    variables.extend(clang::steer(shims, &linkers)?);
    variables.extend(rustc::steer(shims)?);
    variables.extend(emscripten::steer(shims, program)?);
    variables.extend(dioxus::steer(shims, program)?);
    Ok(variables)
}

/// Gives nothing if this process is no shim.
pub fn act_as_shim(words: &[OsString]) -> Option<Result<ExitCode>> {
    let own = std::env::current_exe().ok()?;
    let place = shims::within_root(&own)?;
    let tool = place.file_name()?.to_str()?.trim_end_matches(std::env::consts::EXE_SUFFIX);
    let session = Session::current();
    let session = session.as_ref();
    Some(match (place.iter().next()?.to_str()?, tool) {
        (rustc::FOLDER, _) => rustc::run(session, tool, words),
        (emscripten::FOLDER, _) => emscripten::run(session, tool, words),
        (clang::FOLDER, _) => clang::run(session, tool, words),
        (dioxus::FOLDER, _) => wasm_opt::run(session, dioxus::own_wasm_opt(session, place), words),
        (ON_PATH, wasm_opt::NAME) => wasm_opt::run(session, process::find(tool), words),
        (ON_PATH, _) => run_from_path(session, tool, words),
        _ => {
            let own = Session::own_variable(session, WASM_OPT_VARIABLE).and_then(process::find);
            wasm_opt::run(session, own.filter(|own| !shims::is_ours(own)).or_else(|| process::find(tool)), words)
        }
    })
}

fn run_from_path(session: Option<&Session>, tool: &str, words: &[OsString]) -> Result<ExitCode> {
    let real = process::find(tool).with_context(|| format!("cannot find {tool}"))?;
    match (session, tool) {
        (None, _) => process::become_command(Command::new(real).args(words)),
        (Some(session), "cargo") => cargo::run(session, &real, words),
        (Some(session), "wasm-bindgen") => bindgen::run(session, &real, words),
        (Some(session), _) => clang::link(session, &real, words),
    }
}
