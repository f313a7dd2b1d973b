//! What the shims of one build share: a temporary folder, which a variable names.

use super::shims::digest;
use crate::stand_in::Words;
use crate::{files, optimize};
use anyhow::{Context, Result};
use clap::Parser;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

pub const VARIABLE: &str = "WASM_PREEXEC_BUILD";

/// The variables that steer a build to the shims.
pub type Variables = Vec<(&'static str, OsString)>;

/// Each kind is a set of files, one for a key, so that shims which run at once need no lock.
pub trait Record: Serialize + DeserializeOwned {
    const KIND: &str;
}

#[derive(Serialize, Deserialize)]
pub struct Session {
    folder: PathBuf,
    /// Where the user ran the command.
    pub directory: PathBuf,
    pub started: SystemTime,
    flags: Vec<OsString>,
    /// What the steered variables held before.
    replaced: BTreeMap<String, Option<OsString>>,
}

impl Session {
    pub fn start(folder: &Path, flags: &[OsString], steered: &Variables, outer: Option<Session>) -> Result<Session> {
        let mut replaced = outer.map(|outer| outer.replaced).unwrap_or_default();
        replaced.extend(steered.iter().map(|&(name, _)| (name.into(), std::env::var_os(name))));
        let (folder, directory) = (std::path::absolute(folder)?, std::env::current_dir()?);
        let session = Session { folder, directory, started: SystemTime::now(), flags: flags.into(), replaced };
        write_json(&session.folder.join("session"), &session)?;
        Ok(session)
    }

    /// There is none for a shim that is called after its build has ended.
    pub fn current() -> Option<Session> {
        read_json(&Path::new(&std::env::var_os(VARIABLE)?).join("session"))
    }

    pub fn admit(&self, command: &mut Command) {
        command.env(VARIABLE, &self.folder);
    }

    /// The value that the variable would have without us.
    pub fn own_variable(session: Option<&Session>, name: &str) -> Option<OsString> {
        session.and_then(|session| session.replaced.get(name).cloned()).unwrap_or_else(|| std::env::var_os(name))
    }

    /// Parses a command line of the main command's, over which the user's flags win.
    pub fn arguments(&self, words: impl IntoIterator<Item = OsString>) -> Result<optimize::Arguments> {
        Ok(Words::try_parse_from(words.into_iter().chain(self.flags.iter().cloned()))?.arguments)
    }

    /// The user's options, on top of the `flags` that the build implies.
    pub fn options<'a>(&self, flags: impl IntoIterator<Item = &'a str>) -> Result<wasm_preexec::Options> {
        Ok(self.arguments(["-"].into_iter().chain(flags).map(OsString::from))?.options)
    }

    /// Returns the path of a copy that lasts as long as the build.
    pub fn keep(&self, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.folder.join(digest(bytes));
        if !path.exists() {
            files::write_all(&[(&path, bytes)])?;
        }
        Ok(path)
    }

    fn path<R: Record>(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{}-{key}", R::KIND))
    }

    pub fn save<R: Record>(&self, key: &str, record: &R) -> Result<()> {
        write_json(&self.path::<R>(key), record)
    }

    pub fn load<R: Record>(&self, key: &str) -> Option<R> {
        read_json(&self.path::<R>(key))
    }

    pub fn take<R: Record>(&self, key: &str) -> Option<R> {
        self.load(key).inspect(|_| _ = std::fs::remove_file(self.path::<R>(key)))
    }

    /// In no particular order.
    pub fn all<R: Record>(&self) -> Vec<R> {
        let entries = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let of_kind = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(R::KIND));
        of_kind.filter_map(|entry| read_json(&entry.path())).collect()
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    files::write_all(&[(path, &serde_json::to_vec(value).context("cannot note a path of this build")?)])
}
