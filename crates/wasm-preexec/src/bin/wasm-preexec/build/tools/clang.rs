//! clang, which looks in `COMPILER_PATH` for its linker and for wasm-opt before it looks beside itself.

use super::{linker, wasm_opt};
use crate::build::process::{self, Parent};
use crate::build::session::{Session, Variables};
use crate::build::shims::Shims;
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

pub const FOLDER: &str = "clang";
const VARIABLE: &str = "COMPILER_PATH";
const LINKER: &str = "wasm-ld";

/// Debian's clang asks for the linker of its own version, such as `wasm-ld-19`.
pub fn linker_names() -> BTreeSet<String> {
    let entries = process::folders("PATH").into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let has_version = |name: &String| name.strip_prefix("wasm-ld-").is_some_and(|rest| rest.parse::<u32>().is_ok());
    names.filter(has_version).chain([LINKER.into()]).collect()
}

pub fn steer(shims: &Shims, linkers: &BTreeSet<String>) -> Result<Variables> {
    let folder = shims.add_all(FOLDER, linkers.iter().map(String::as_str).chain([wasm_opt::NAME]))?;
    Ok(vec![(VARIABLE, std::env::join_paths([folder].into_iter().chain(process::folders(VARIABLE)))?)])
}

pub fn run(session: Option<&Session>, tool: &str, words: &[OsString]) -> Result<ExitCode> {
    let beside_clang = Parent::get().program.and_then(|clang| Some(clang.parent()?.to_owned()));
    let folders = process::folders(VARIABLE).into_iter().chain(beside_clang).chain(process::folders("PATH"));
    let real = process::find_in(tool, folders);
    if tool == wasm_opt::NAME {
        // Without us, clang would then have left the linker's output as it is.
        return if real.is_some() { wasm_opt::run(session, real, words) } else { Ok(ExitCode::SUCCESS) };
    }
    let real = real.with_context(|| format!("cannot find {tool}"))?;
    match session {
        Some(session) => link(session, &real, words),
        None => process::become_command(Command::new(real).args(words)),
    }
}

/// The C library brings debug information to every link, so only the driver's own `-g` asks for it.
pub fn link(session: &Session, linker: &Path, words: &[OsString]) -> Result<ExitCode> {
    linker::run(session, linker, words, |line, linked| {
        let last_flag = Parent::get().line.0.into_iter().rfind(|word| word.starts_with("-g"));
        linker::usual_plan(session, line, linked, last_flag.is_some_and(|flag| flag != "-g0"))
    })
}
