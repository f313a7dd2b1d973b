//! Reads and writes files, with `-` for the standard streams. A failed run leaves every file as it was.

use anyhow::{Context, Result, ensure};
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Twice what web engines accept, which leaves room for debug information.
const MAX_INPUT_SIZE: u64 = 2 << 30;
const MAX_SYMLINKS: usize = 40;

pub fn is_stdio(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn input_name(path: &Path) -> String {
    if is_stdio(path) { "standard input".into() } else { path.display().to_string() }
}

/// Where a module's symbol map is written, and looked for.
pub fn symbol_map_beside(module: &Path) -> PathBuf {
    module.with_added_extension("symbols")
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let too_large = || io::Error::other("it is larger than 2 GiB");
    let read = || {
        let (source, size): (Box<dyn Read>, _) = if is_stdio(path) {
            (Box::new(io::stdin()), 0)
        } else {
            (Box::new(fs::File::open(path)?), path.metadata()?.len())
        };
        if size > MAX_INPUT_SIZE {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(size as usize);
        source.take(MAX_INPUT_SIZE + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_INPUT_SIZE { Err(too_large()) } else { Ok(bytes) }
    };
    read().with_context(|| format!("cannot read {}", input_name(path)))
}

/// Replaces no file until all are written out in full.
pub fn write_all(outputs: &[(&Path, &[u8])]) -> Result<()> {
    let failure = |path: &Path| match is_stdio(path) {
        true => "cannot write to standard output".to_owned(),
        false => format!("cannot write {}", path.display()),
    };
    let mut staged = Vec::new();
    for &(path, bytes) in outputs {
        ensure!(staged.iter().all(|&(other, _)| other != path), "{} is named for two outputs", path.display());
        staged.push((path, stage(path, bytes).with_context(|| failure(path))?));
    }
    for (path, staged) in staged {
        if let Some((temporary, target)) = staged {
            temporary.persist(target).map_err(|failed| failed.error).with_context(|| failure(path))?;
        }
    }
    Ok(())
}

/// Returns a temporary file and the path that it is to replace. A stream or device has nothing to keep whole, so it
/// is written at once.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    if is_stdio(path) {
        let mut stdout = io::stdout();
        return stdout.write_all(bytes).and_then(|()| stdout.flush()).map(|()| None);
    }
    let existing = match path.metadata() {
        Ok(metadata) if !metadata.is_file() => return fs::write(path, bytes).map(|()| None),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        metadata => metadata.ok(),
    };
    let target = follow_symlinks(path);
    // Unlike the default of a temporary file, `create_new` gives the mode that any new file gets.
    let create = |path: &Path| fs::File::create_new(path);
    let mut temporary = tempfile::Builder::new().prefix(".wasm-preexec-").make_in(folder_of(&target), create)?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    temporary.as_file_mut().write_all(bytes)?;
    Ok(Some((temporary, target)))
}

/// Unlike `canonicalize`, this follows a link to a file that is yet to be made.
fn follow_symlinks(path: &Path) -> PathBuf {
    let next = |path: &PathBuf| Some(folder_of(path).join(path.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_SYMLINKS).last().expect("the path itself is first")
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Prints a report. A reader that has seen enough and closed the pipe is no error.
pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

/// There is nowhere to report a failure to write here.
pub fn print_to_stderr(text: &str) {
    anstream::stderr().write_all(text.as_bytes()).ok();
}
