//! Outputs that are written out in full, and have yet to take their places.

use super::destination::Destination;
use super::temporary::{Temporary, uninterrupted};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Whatever else can fail, such as printing the report, comes before [`Staged::commit`].
#[must_use]
pub struct Staged {
    replacements: Vec<Replacement>,
}

struct Replacement {
    /// As the user wrote it.
    path: PathBuf,
    target: PathBuf,
    new: Temporary,
    /// A copy to go back to, if the target exists and another is replaced after it.
    old: Option<Temporary>,
}

impl Staged {
    /// Streams cannot be taken back, so they are written once every file is staged. The first output is the last to be
    /// replaced and is never copied, so it should be the largest.
    pub fn new(outputs: &[(&Path, &[u8])]) -> Result<Staged> {
        let (mut replacements, mut streams) = (Vec::<Replacement>::new(), Vec::new());
        for (at, &(path, bytes)) in outputs.iter().enumerate() {
            let is_repeated = outputs[..at].iter().any(|&(other, _)| other == path);
            ensure!(!is_repeated, "{} is named for two outputs", path.display());
            let target = match Destination::of(path) {
                Destination::File(target) => target,
                Destination::Stream(stream) => {
                    streams.push((path, stream, bytes));
                    continue;
                }
            };
            let is_alias = replacements.iter().any(|other| other.target == target);
            ensure!(!is_alias, "{} is named for two outputs", path.display());
            let new = write_beside(&target, bytes).with_context(|| failure(path))?;
            let needs_copy = !replacements.is_empty() && target.exists();
            let old = needs_copy.then(|| write_beside(&target, &fs::read(&target)?));
            let old = old.transpose().with_context(|| failure(path))?;
            replacements.push(Replacement { path: path.into(), target, new, old });
        }
        for (path, stream, bytes) in streams {
            stream.write(bytes).with_context(|| failure(path))?;
        }
        Ok(Staged { replacements })
    }

    /// Replaces every file, or none.
    pub fn commit(self) -> Result<()> {
        uninterrupted(|| {
            for (at, replacement) in self.replacements.iter().enumerate().rev() {
                if let Err(error) = fs::rename(replacement.new.path(), &replacement.target) {
                    self.replacements[at + 1..].iter().for_each(Replacement::undo);
                    return Err(error).with_context(|| failure(&replacement.path));
                }
            }
            Ok(())
        })
    }
}

impl Replacement {
    fn undo(&self) {
        match &self.old {
            Some(old) => fs::rename(old.path(), &self.target).ok(),
            None => fs::remove_file(&self.target).ok(),
        };
    }
}

fn write_beside(target: &Path, bytes: &[u8]) -> io::Result<Temporary> {
    let existing = match target.metadata() {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        metadata => metadata.ok(),
    };
    let (temporary, mut file) = Temporary::beside(target)?;
    if let Some(existing) = existing {
        file.set_permissions(existing.permissions())?;
    }
    file.write_all(bytes)?;
    Ok(temporary)
}

fn failure(path: &Path) -> String {
    if path == Path::new("-") {
        "cannot write to standard output".into()
    } else {
        format!("cannot write {}", path.display())
    }
}
