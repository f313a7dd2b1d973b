//! What is left to do when the build has ended: the report, and the symbol maps.

use super::modules::{self, Outcome, Waiting};
use super::session::Session;
use crate::document::plain;
use crate::files;
use crate::numbers::grouped;
use anyhow::Result;
use std::path::{Path, PathBuf};
use wasm_preexec::size::SymbolMap;

const NO_LINK: &str = "\
wasm-preexec: no WebAssembly link passed through this build, so nothing was optimized. It may be that
  - the build was up to date: remove its output and run it again;
  - it calls wasm-ld by a full path or through -B or -fuse-ld, or has a linker built in, as Go and Zig do;
  - it uses an emcc whose em-config is not on the PATH;
  - it clears the environment, or runs in a container or a server.
";

const NOT_SERVED: &str = "not optimized, since no wasm-bindgen or wasm-opt that we can steer got it as it was linked";

pub fn print(session: &Session, has_succeeded: bool) {
    let mut entries = Vec::new();
    for outcome in session.all::<Outcome>() {
        // A later step may have stripped it.
        let present = outcome.sizes.and_then(|_| modules::sizes(&files::read(&outcome.paths[0]).ok()?));
        let summary = match present.or(outcome.sizes) {
            Some((raw, gzip)) => format!("{} bytes, {} gzipped", grouped(raw), grouped(gzip)),
            None => "not optimized".into(),
        };
        let details = String::from_iter(outcome.details.lines().map(|line| format!("  {line}\n")));
        entries.push(heading(session, present_path(&outcome), &summary) + &details);
    }
    if has_succeeded {
        let unserved = session.all::<Waiting>().into_iter().filter(|waiting| !waiting.is_served);
        entries.extend(unserved.map(|waiting| heading(session, &waiting.path, NOT_SERVED)));
        entries.extend(entries.is_empty().then(|| NO_LINK.into()));
    }
    entries.sort();
    files::print_to_stderr(&entries.concat());
}

fn heading(session: &Session, path: &Path, summary: &str) -> String {
    let path = path.strip_prefix(&session.directory).unwrap_or(path);
    format!("wasm-preexec: {}: {summary}\n", plain(&path.display().to_string()))
}

fn present_path(outcome: &Outcome) -> &Path {
    outcome.paths.iter().find(|path| path.exists()).unwrap_or(&outcome.paths[0])
}

/// Builds copy and rename their modules, so each map goes beside every new file that it describes.
pub fn place_symbol_maps(session: &Session) -> Result<()> {
    let (mut maps, mut paths) = (Vec::new(), Vec::new());
    for outcome in session.all::<Outcome>() {
        if let Some(json) = outcome.symbol_map {
            maps.push((SymbolMap::from_json(json.as_bytes())?, json));
            paths.extend(outcome.paths);
        }
    }
    if maps.is_empty() {
        return Ok(());
    }
    for path in paths.into_iter().chain(new_modules(session)) {
        let Ok(module) = files::read(&path) else { continue };
        if let Some((_, json)) = maps.iter().find(|(map, _)| map.describes(&module)) {
            files::write_all(&[(&files::symbol_map_beside(&path), json.as_bytes())])?;
        }
    }
    Ok(())
}

fn new_modules(session: &Session) -> impl Iterator<Item = PathBuf> {
    // File systems round the time down, some to two seconds.
    let since = session.started - std::time::Duration::from_secs(2);
    let is_new = move |path: &Path| path.metadata().and_then(|it| it.modified()).is_ok_and(|time| time >= since);
    let entries = walkdir::WalkDir::new(&session.directory).into_iter();
    let paths = entries.filter_entry(|entry| entry.file_name() != ".git").flatten().map(|entry| entry.into_path());
    paths.filter(move |path| path.extension().is_some_and(|extension| extension == "wasm") && is_new(path))
}
