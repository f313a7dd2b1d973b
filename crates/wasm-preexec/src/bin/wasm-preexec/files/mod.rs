//! Reads and writes files, with `-` for the standard streams. A failed run leaves every file as it was.

mod destination;
mod lock;
mod staged;
mod temporary;

pub use destination::Destination;
pub use lock::Lock;
pub use staged::Staged;
pub use temporary::Temporary;

use anyhow::{Context, Result};
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// Twice what web engines accept, which leaves room for debug information.
const MAX_INPUT_SIZE: u64 = 2 << 30;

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
    Staged::new(outputs)?.commit()
}

/// Prints a report. A reader that has seen enough and closed the pipe is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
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
