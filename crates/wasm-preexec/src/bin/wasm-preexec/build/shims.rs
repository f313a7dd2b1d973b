//! Copies of this program under the names of other tools. The folder that each is in tells it what to do.
//!
//! They outlast the build, since CMake and others remember where they found a tool. Outside a build each only runs the
//! real one.

use crate::files::Temporary;
use anyhow::{Context, Result};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

const PREFIX: &str = "wasm-preexec-shims-";
const CACHE_VARIABLE: &str = "WASM_PREEXEC_CACHE";

pub struct Shims {
    root: PathBuf,
    /// On the file system of the shims, so that they can all be hard links to it.
    program: PathBuf,
}

impl Shims {
    /// Each installed copy of this program has its own.
    pub fn new() -> Result<Shims> {
        let own = std::env::current_exe().context("cannot find this program's own file")?;
        let cache = std::env::var_os(CACHE_VARIABLE).map(PathBuf::from);
        let cache = cache.or_else(|| Some(dirs::cache_dir()?.join("wasm-preexec"))).unwrap_or_else(std::env::temp_dir);
        let root = std::path::absolute(cache)?.join(format!("{PREFIX}{}", digest(&own)));
        let program = root.join("program");
        mirror(&own, &program)?;
        Ok(Shims { root, program })
    }

    pub fn folder(&self, folder: impl AsRef<Path>) -> PathBuf {
        self.root.join(folder)
    }

    /// Returns the path of the shim.
    pub fn add(&self, folder: impl AsRef<Path>, tool: &str) -> Result<PathBuf> {
        let path = self.folder(folder).join(format!("{tool}{}", std::env::consts::EXE_SUFFIX));
        mirror(&self.program, &path)?;
        Ok(path)
    }

    /// Returns the path of the folder.
    pub fn add_all<'a>(&self, folder: &str, tools: impl IntoIterator<Item = &'a str>) -> Result<PathBuf> {
        tools.into_iter().try_for_each(|tool| self.add(folder, tool).map(drop))?;
        Ok(self.folder(folder))
    }
}

pub fn is_ours(path: &Path) -> bool {
    within_root(path).is_some()
}

/// The folder of the shims, of which this process is one.
pub fn own_root() -> Result<PathBuf> {
    Ok(root_of(&std::env::current_exe()?).context("this program is no shim")?.into())
}

/// The part of `path` below the folder of the shims.
pub fn within_root(path: &Path) -> Option<&Path> {
    path.strip_prefix(root_of(path)?).ok()
}

fn root_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX)))
}

/// A name for a file in a cache. Another release may give another.
pub fn digest(value: &(impl Hash + ?Sized)) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Makes `path` a hard link to `original`, or a copy where there can be no link. Parallel builds may do so at once.
pub fn mirror(original: &Path, path: &Path) -> Result<()> {
    let stamp = |path: &Path| path.metadata().and_then(|metadata| Ok((metadata.len(), metadata.modified()?)));
    let replace = || -> io::Result<()> {
        let (length, modified) = stamp(original)?;
        if stamp(path).is_ok_and(|present| present == (length, modified)) {
            return Ok(());
        }
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let new = Temporary::adopt(path.with_added_extension(std::process::id().to_string()));
        fs::remove_file(new.path()).ok();
        if fs::hard_link(original, new.path()).is_err() {
            fs::copy(original, new.path())?;
            fs::File::options().write(true).open(new.path()).and_then(|copy| copy.set_modified(modified)).ok();
        }
        fs::rename(new.path(), path)
    };
    replace().with_context(|| format!("cannot write {}; {CACHE_VARIABLE} names another folder", path.display()))
}
