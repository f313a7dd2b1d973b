//! Lets one process at a time read, change and replace a file.

use super::destination::Destination;
use super::temporary::Temporary;
use anyhow::{Context, Result, bail};
use same_file::Handle;
use std::fs::File;
use std::io;
use std::path::Path;

/// The file itself is replaced by renaming, so the lock is on another one beside it.
pub struct Lock {
    // Dropped in this order: the file goes while it is still locked.
    _file: Temporary,
    _handle: Handle,
}

impl Lock {
    /// Waits for its turn. The system lets go of the lock of a process that was killed.
    pub fn take(path: &Path) -> Result<Lock> {
        let Destination::File(target) = Destination::of(path) else {
            bail!("cannot update {}, which is not a file", path.display())
        };
        Lock::on(&target.with_added_extension("wasm-preexec-lock"))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    fn on(path: &Path) -> io::Result<Lock> {
        loop {
            let handle = Handle::from_file(File::options().write(true).create(true).truncate(false).open(path)?)?;
            handle.as_file().lock()?;
            // The last holder has removed the file that we waited on, unless it was killed.
            if Handle::from_path(path).is_ok_and(|present| present == handle) {
                return Ok(Lock { _file: Temporary::adopt(path.into()), _handle: handle });
            }
        }
    }
}
