//! The steps after the link in which emcc writes the JavaScript, and removes what is unused. There we make up for what
//! would go with the imports that we removed.

use crate::build::process::{self, Parent};
use crate::build::session::{Record, Session};
use crate::build::shims::digest;
use crate::files;
use anyhow::{Context, Result};
use serde_json::Value;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};
use toolchains::emscripten::{FILE_SYSTEM_SETTING, Remedy, STANDARD_STREAMS, asks_for_file_system};

const INCLUDED: &str = "DEFAULT_LIBRARY_FUNCS_TO_INCLUDE";

/// The linker's own output.
#[derive(serde::Serialize, serde::Deserialize)]
struct PlainLink {
    asks_for_file_system: bool,
    /// Whether JavaScript that emcc does not see may use its library.
    shows_library: bool,
}

impl Record for PlainLink {
    const KIND: &str = "plain-link";
}

/// The same for each tool that one run of emcc calls.
fn key() -> Result<String> {
    Ok(digest(&(Parent::get().line.0, std::env::current_dir()?)))
}

pub fn note_link(session: &Session, linked: Option<&ir::Module>, shows_library: bool) -> Result<()> {
    session.save(&key()?, &PlainLink { asks_for_file_system: linked.is_some_and(asks_for_file_system), shows_library })
}

/// `graph` is the file in which emcc tells wasm-metadce what its JavaScript uses.
pub fn keep_shown_imports(session: &Session, graph: &Path) -> Result<()> {
    if !session.load(&key()?).is_some_and(|link: PlainLink| link.shows_library) {
        return Ok(());
    }
    let mut nodes: Vec<Value> = serde_json::from_slice(&files::read(graph)?).context("cannot read emcc's graph")?;
    nodes.iter_mut().filter(|node| node.get("import").is_some()).for_each(|node| node["root"] = true.into());
    files::write_all(&[(graph, &serde_json::to_vec(&nodes)?)])
}

pub fn run(session: Option<&Session>, mut node: Command, words: &[OsString]) -> Result<ExitCode> {
    // Before the link, the same script runs with one more flag to list the library's symbols.
    if let (Some(session), [.., script, settings]) = (session, words)
        && Path::new(script).file_stem().is_some_and(|name| name == "compiler")
        && session.load(&key()?).is_some_and(|link: PlainLink| link.asks_for_file_system)
    {
        let settings = files::read(Path::new(settings))?;
        let mut settings = serde_json::from_slice(&settings).context("cannot read emcc's settings")?;
        make_up_for_file_system(session, &mut settings)?;
        node.args(&words[..words.len() - 1]).arg(session.keep(&serde_json::to_vec(&settings)?)?);
    } else {
        node.args(words);
    }
    process::become_command(&mut node)
}

fn make_up_for_file_system(session: &Session, settings: &mut Value) -> Result<()> {
    let setting = |name: &str| settings.get(name).map(|value| *value != false && *value != 0);
    let lists = [INCLUDED, "EXPORTED_FUNCTIONS", "EXPORTED_RUNTIME_METHODS"].map(|name| settings[name].as_array());
    let included = Vec::from_iter(lists.into_iter().flatten().flatten().filter_map(Value::as_str));
    let (list, addition) = match Remedy::of(setting, &included) {
        None => return Ok(()),
        Some(Remedy::StandardStreams) => {
            ("JS_LIBRARIES", serde_json::to_value(session.keep(STANDARD_STREAMS.as_bytes())?)?)
        }
        Some(Remedy::FileSystem) => {
            settings[FILE_SYSTEM_SETTING] = true.into();
            (INCLUDED, "$FS".into())
        }
    };
    settings[list] = settings[list].as_array().into_iter().flatten().cloned().chain([addition]).collect();
    Ok(())
}
