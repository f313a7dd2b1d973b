//! Which functions are start-up code, and in what order they run.

use crate::error::Error;
use crate::options::Options;
use ir::*;
use std::path::Path;
use toolchains::emscripten;
use toolchains::entries::{CALLED_BY_GLUE, COMMAND, CONSTRUCTORS, REACTOR, WELL_KNOWN, WIZER, exported_func, is_wasi};

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub func: FuncId,
    /// The exports by which the host may run it. The start function has none.
    pub exports: Vec<String>,
    pub role: Role,
    /// A flag or a component says that the host calls it first, so nothing has to be guessed from its name.
    pub is_promised: bool,
    /// The exports that `--drop-init-func` removes.
    pub droppable: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It runs once at start-up, so any part of it can be left for then.
    Init,
    /// The host may never call it, so it is baked whole or not at all.
    Snapshot,
    /// A snapshot that failed, or an entry after one.
    Abandoned,
}

impl Entry {
    fn new(func: FuncId) -> Entry {
        Entry { func, exports: Vec::new(), role: Role::Init, is_promised: false, droppable: Vec::new() }
    }

    pub fn is_snapshot(&self) -> bool {
        self.role == Role::Snapshot
    }

    pub fn is_start_function(&self) -> bool {
        self.exports.is_empty()
    }

    pub fn is_command(&self) -> bool {
        self.name() == COMMAND && !self.is_snapshot()
    }

    pub fn name(&self) -> &str {
        self.exports.first().map_or("start function", String::as_str)
    }
}

pub(crate) fn find(module: &Module, options: &Options) -> Result<Vec<Entry>, Error> {
    let minified = options.glue.as_deref().map(|path| constructor_export(path, module)).transpose()?;
    let inits: Vec<&str> = minified.iter().chain(&options.init).map(String::as_str).collect();
    let snapshots: Vec<&str> = options.snapshot.iter().map(String::as_str).collect();
    for (flag, names) in [("--init", &inits), ("--snapshot", &snapshots)] {
        for &name in names {
            let func = exported_func(module, name).ok_or_else(|| Error::NoSuchExport { flag, name: name.into() })?;
            if !module.signature_of(func).params().is_empty() {
                return Err(Error::EntryTakesParameters { name: name.into() });
            }
        }
    }

    let is_snapshot = |name: &str| snapshots.contains(&name) || WIZER.contains(&name);
    let is_named = |name: &str| inits.contains(&name) || snapshots.contains(&name);
    let mut names = WELL_KNOWN.to_vec();
    names.retain(|&name| is_named(name) || !may_be_skipped(module, name, !snapshots.is_empty()));
    names.extend(inits.iter().filter(|&&name| name != COMMAND));
    names.extend(WIZER.iter().chain(&snapshots).filter(|&&name| name != COMMAND));
    names.extend((is_named(COMMAND) || is_plain_command(module)).then_some(COMMAND));

    names.retain(|&name| {
        is_named(name) || options.only_exports.as_ref().is_none_or(|only| only.iter().any(|n| n == name))
    });

    let start = module.start.map(Entry::new);
    let mut exported: Vec<Entry> = Vec::new();
    for name in names {
        let func = exported_func(module, name).filter(|&func| module.signature_of(func).params().is_empty());
        let Some(func) = func else { continue };
        let position = exported.iter().position(|entry| entry.func == func).unwrap_or_else(|| {
            exported.push(Entry::new(func));
            exported.len() - 1
        });
        let entry = &mut exported[position];
        if is_snapshot(name) || (options.reshapes_exports().is_some() && name != COMMAND) {
            entry.role = Role::Snapshot;
        }
        entry.is_promised |= is_named(name) || options.only_exports.is_some();
        if !entry.exports.iter().any(|known| known == name) {
            entry.exports.push(name.into());
            let is_called_by_glue = CALLED_BY_GLUE.contains(&name) || minified.as_deref() == Some(name);
            if name != COMMAND && (is_snapshot(name) || !is_called_by_glue) {
                entry.droppable.push(name.into());
            }
        }
    }
    Ok(start.into_iter().chain(exported).collect())
}

/// A command's host calls `_start` alone, which may run the constructors itself, or never. A snapshot, though,
/// always begins with `_initialize`.
fn may_be_skipped(module: &Module, name: &str, has_snapshot: bool) -> bool {
    let has = |name| exported_func(module, name).is_some();
    has(COMMAND) && (name == CONSTRUCTORS || (name == REACTOR && !has_snapshot && !WIZER.into_iter().any(has)))
}

/// Whether the host of this module has nothing to do but call `_start`.
fn is_plain_command(module: &Module) -> bool {
    module.funcs.iter().any(|(_, func)| func.import.as_ref().is_some_and(|import| is_wasi(&import.module)))
        && module.exports.iter().all(|export| export.name == COMMAND || !matches!(export.item, Item::Func(_)))
}

/// Whether the host has no turn before the entry at `position`: it or a later one is a start function or a snapshot.
pub(crate) fn precedes_host(entries: &[Entry], position: usize) -> bool {
    entries[position..].iter().any(|entry| entry.is_snapshot() || entry.is_start_function())
}

fn constructor_export(glue: &Path, module: &Module) -> Result<String, Error> {
    let error = |cause: String| Error::File { flag: "--glue", path: glue.into(), cause };
    let text = std::fs::read(glue).map_err(|cause| error(cause.to_string()))?;
    emscripten::constructor_export(&String::from_utf8_lossy(&text), module).map_err(error)
}
