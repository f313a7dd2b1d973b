//! What an output's path leads to.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const MAX_SYMLINKS: usize = 40;
const STDOUT: u16 = 1;

pub enum Destination {
    /// A regular file, which may be yet to be made. The path has no link left in it.
    File(PathBuf),
    /// It has nothing to keep whole, and must not be replaced.
    Stream(Stream),
}

pub enum Stream {
    /// One that this process was given. It may be open on a regular file, as after `>> log`.
    Descriptor(u16),
    /// A device or a named pipe.
    Special(PathBuf),
}

impl Destination {
    pub fn of(path: &Path) -> Destination {
        if path == Path::new("-") {
            return Destination::Stream(Stream::Descriptor(STDOUT));
        }
        // Unlike `canonicalize`, this follows a link to a file that is yet to be made.
        let mut path = with_real_folder(path);
        for _ in 0..MAX_SYMLINKS {
            if let Some(descriptor) = descriptor_at(&path) {
                return Destination::Stream(Stream::Descriptor(descriptor));
            }
            let Ok(target) = path.read_link() else { break };
            path = with_real_folder(&path.with_file_name(target));
        }
        match path.metadata() {
            Ok(metadata) if !metadata.is_file() => Destination::Stream(Stream::Special(path)),
            _ => Destination::File(path),
        }
    }

    pub fn is_stdout(&self) -> bool {
        matches!(self, Destination::Stream(Stream::Descriptor(STDOUT)))
    }
}

impl Stream {
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Stream::Descriptor(STDOUT) => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            Stream::Descriptor(descriptor) => duplicate(*descriptor)?.write_all(bytes),
            Stream::Special(path) => std::fs::write(path, bytes),
        }
    }
}

fn with_real_folder(path: &Path) -> PathBuf {
    let folder = Path::new(".").join(path).parent().and_then(|folder| folder.canonicalize().ok());
    let names_a_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    match (folder, path.file_name()) {
        (Some(folder), Some(name)) if !names_a_folder => folder.join(name),
        _ => path.to_owned(),
    }
}

/// `/dev/stdout`, `/dev/fd/3` and `/proc/self/fd/3` all lead to one folder.
fn descriptor_at(path: &Path) -> Option<u16> {
    let descriptors = Path::new("/dev/fd").canonicalize().ok()?;
    let is_open = path.parent() == Some(&descriptors) && path.symlink_metadata().is_ok();
    path.file_name()?.to_str()?.parse().ok().filter(|_| is_open)
}

/// Opening its path anew would not share the position with whoever writes there before and after us.
#[cfg(unix)]
fn duplicate(descriptor: u16) -> io::Result<File> {
    // SAFETY: `descriptor_at` has seen that it is open, and this process closes none that it was given.
    let borrowed = unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor.into()) };
    Ok(borrowed.try_clone_to_owned()?.into())
}

#[cfg(not(unix))]
fn duplicate(_: u16) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}
