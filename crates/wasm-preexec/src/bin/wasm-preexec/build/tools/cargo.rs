//! `cargo build`, after which each module that it names is optimized.
//!
//! Cargo keeps a module in `deps`, and links it into the folder above after every build. Only that second name gets the
//! optimized module, so a plain build finds its own again and compiles nothing. The link with relocations is stored
//! beside it, for the builds in which Cargo links nothing.

use super::linker::DEFER_VARIABLE;
use super::rustc;
use crate::build::modules::{self, Waiting};
use crate::build::process::{self, Line};
use crate::build::session::Session;
use crate::build::shims::digest;
use crate::files;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::{fs, io};

const STORE: &str = ".wasm-preexec";
const FORMAT_FLAG: &str = "--message-format";

#[derive(serde::Deserialize)]
struct Message {
    reason: String,
    #[serde(default)]
    filenames: Vec<PathBuf>,
    #[serde(default)]
    fresh: bool,
}

struct Built {
    status: ExitStatus,
    /// Each with whether Cargo found it up to date.
    modules: Vec<(PathBuf, bool)>,
    /// The messages from the first that names a module, on which a reader might act too soon.
    held_back: Vec<u8>,
}

pub fn run(session: &Session, cargo: &Path, words: &[OsString]) -> Result<ExitCode> {
    let mut command = Command::new(cargo);
    command.envs(rustc::steer_again(session)?);
    let (cargos_words, rest) = words.split_at(words.iter().position(|word| word == "--").unwrap_or(words.len()));
    let line = Line::of(cargos_words);
    if !matches!(subcommand(&line), Some("build" | "b" | "rustc")) {
        return process::become_command(command.args(words).env_remove(DEFER_VARIABLE));
    }
    let wants_json = line.values(&[FORMAT_FLAG]).any(|format| format.contains("json"));
    let cargos_words = if wants_json { cargos_words.into() } else { asking_for_json(cargos_words, &line) };
    command.args(cargos_words).args(rest).env(DEFER_VARIABLE, "1").stdout(Stdio::piped());

    let mut built = build(&mut command, wants_json)?;
    let mut must_link_again = false;
    for (path, _) in built.modules.iter().filter(|(path, is_fresh)| *is_fresh && !is_in_deps(path)) {
        let plain = files::read(path)?;
        must_link_again |= !stored_link(path, &plain).exists() && remove_from_deps(path, &plain);
    }
    if must_link_again && built.status.success() {
        built.status = build(&mut command, false)?.status;
    }
    if built.status.success() {
        built.modules.iter().try_for_each(|(path, _)| finish(session, path))?;
    }
    io::stdout().write_all(&built.held_back)?;
    Ok(process::exit_code(built.status))
}

fn subcommand(line: &Line) -> Option<&str> {
    let mut words = line.words();
    loop {
        match words.next()? {
            "--config" | "--color" | "-C" | "-Z" => drop(words.next()),
            word if word.starts_with(['-', '+']) => {}
            word => return Some(word),
        }
    }
}

/// Cargo still prints its diagnostics for people.
fn asking_for_json(words: &[OsString], line: &Line) -> Vec<OsString> {
    let (mut kept, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        if word == FORMAT_FLAG {
            words.next();
        } else if !word.to_string_lossy().starts_with(FORMAT_FLAG) {
            kept.push(word.clone());
        }
    }
    let short = if line.value(&[FORMAT_FLAG]) == Some("short") { ",json-diagnostic-short" } else { "" };
    kept.push(format!("{FORMAT_FLAG}=json-render-diagnostics{short}").into());
    kept
}

fn build(command: &mut Command, shows_messages: bool) -> Result<Built> {
    let mut cargo = command.spawn().with_context(|| process::cannot_run(command))?;
    let (mut modules, mut held_back) = (Vec::new(), Vec::new());
    for line in BufReader::new(cargo.stdout.take().expect("it is piped")).split(b'\n') {
        let line = [&line?[..], b"\n"].concat();
        let Ok(message) = serde_json::from_slice::<Message>(&line) else {
            io::stdout().write_all(&line)?;
            continue;
        };
        let known = modules.len();
        let named = message.filenames.into_iter().filter(|path| path.extension().is_some_and(|it| it == "wasm"));
        modules.extend(named.map(|path| (path, message.fresh)));
        if shows_messages && (modules.len() > known || message.reason == "build-finished") {
            held_back.extend(line);
        } else if shows_messages {
            io::stdout().write_all(&line)?;
        }
    }
    Ok(Built { status: cargo.wait()?, modules, held_back })
}

/// Tests, and dependencies that are also a `cdylib`, stay there and are not shipped.
fn is_in_deps(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with("deps"))
}

fn stored_link(path: &Path, plain: &[u8]) -> PathBuf {
    path.with_file_name(STORE).join(path.file_name().unwrap_or_default()).join(digest(plain))
}

/// Makes Cargo link the module again, and compile only its last crate. Returns whether it will.
fn remove_from_deps(path: &Path, plain: &[u8]) -> bool {
    let mut entries = fs::read_dir(path.with_file_name("deps")).into_iter().flatten().flatten();
    let is_twin = |entry: &fs::DirEntry| {
        entry.metadata().is_ok_and(|metadata| metadata.len() == plain.len() as u64)
            && fs::read(entry.path()).is_ok_and(|bytes| bytes == plain)
    };
    entries.find(is_twin).is_some_and(|twin| fs::remove_file(twin.path()).is_ok())
}

fn finish(session: &Session, path: &Path) -> Result<()> {
    let plain = files::read(path)?;
    let stored = stored_link(path, &plain);
    let linked_now = Waiting::of(session, &plain).map(|waiting| waiting.serve(session)).transpose()?;
    if is_in_deps(path) {
        return Ok(());
    } else if let Some(linked) = linked_now {
        store(&files::read(&linked)?, &stored)?;
    } else if !stored.exists() {
        // emcc has done its own link, or the linker's shim has said why it kept nothing.
        return Ok(());
    }
    let linked = files::read(&stored)?;
    if modules::awaits_bindgen(&plain) || modules::has_relocations(&plain) {
        return Waiting::add(session, path, &plain, session.keep(&linked)?);
    }
    let options = session.options(rustc::wants_debug_info(&plain).then_some("-g"))?;
    modules::replace(session, &linked, &options, path).map(drop)
}

/// In place of the module's earlier links.
fn store(linked: &[u8], path: &Path) -> Result<()> {
    let folder = path.parent().expect("each module has a folder");
    fs::remove_dir_all(folder).ok();
    fs::create_dir_all(folder).with_context(|| format!("cannot write {}", folder.display()))?;
    files::write_all(&[(path, linked)])
}
