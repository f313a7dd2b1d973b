//! The descriptors that start-up has, none of which leads out of the directories that it was given.

use crate::error::Error;
use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

pub(super) const FROM_START: u64 = 0;
pub(super) const FROM_HERE: u64 = 1;
const FROM_END: u64 = 2;

/// With WASI's numbers.
#[derive(Clone, Copy)]
pub(super) enum Errno {
    Access = 2,
    BadDescriptor = 8,
    Invalid = 28,
    Io = 29,
    IsDirectory = 31,
    Loop = 32,
    NotFound = 44,
    NotDirectory = 54,
    NotPermitted = 63,
    NotSeekable = 70,
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Errno {
        match error.kind() {
            io::ErrorKind::NotFound => Errno::NotFound,
            io::ErrorKind::PermissionDenied => Errno::Access,
            io::ErrorKind::NotADirectory => Errno::NotDirectory,
            io::ErrorKind::InvalidInput => Errno::Invalid,
            _ => Errno::Io,
        }
    }
}

/// With WASI's numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Other = 0,
    Directory = 3,
    File = 4,
    Link = 7,
}

pub(super) struct Status {
    pub kind: Kind,
    /// Stands for the inode.
    pub number: u64,
    pub size: u64,
}

/// A path inside one of the given directories.
#[derive(Clone)]
pub(super) struct Place {
    root: PathBuf,
    /// The descriptor that `root` has.
    root_number: usize,
    path: PathBuf,
}

impl Place {
    pub fn status(&self) -> Result<Status, Errno> {
        let metadata = fs::symlink_metadata(&self.path)?;
        let kind = match metadata.file_type() {
            kind if kind.is_dir() => Kind::Directory,
            kind if kind.is_file() => Kind::File,
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::Other,
        };
        let names: Vec<_> = self.path.iter().skip(self.root.iter().count()).map(|it| it.to_string_lossy()).collect();
        let number = rustc_hash::FxBuildHasher.hash_one((self.root_number as u64, names.join("/"))) | 1;
        Ok(Status { kind, number, size: if kind == Kind::File { metadata.len() } else { 0 } })
    }

    pub fn link_target(&self) -> Result<String, Errno> {
        Ok(fs::read_link(&self.path)?.to_string_lossy().into_owned())
    }
}

pub(super) enum Descriptor {
    Input,
    Output,
    /// With the name under which it was given.
    Directory(Place, Option<String>),
    File(Place, File),
}

impl Descriptor {
    pub fn preopened_name(&self) -> Result<&str, Errno> {
        if let Descriptor::Directory(_, Some(name)) = self { Ok(name) } else { Err(Errno::BadDescriptor) }
    }

    pub fn status(&self) -> Result<Status, Errno> {
        match self {
            Descriptor::Input | Descriptor::Output => Ok(Status { kind: Kind::Other, number: 0, size: 0 }),
            Descriptor::Directory(place, _) | Descriptor::File(place, _) => place.status(),
        }
    }

    /// Gives fewer bytes only at the end, so that the result does not depend on how a pipe is filled.
    pub fn read(&mut self, length: u64) -> Result<Vec<u8>, Errno> {
        let mut bytes = Vec::new();
        match self {
            Descriptor::Input => io::stdin().take(length).read_to_end(&mut bytes)?,
            Descriptor::File(_, file) => file.take(length).read_to_end(&mut bytes)?,
            Descriptor::Directory(..) => return Err(Errno::IsDirectory),
            Descriptor::Output => return Err(Errno::BadDescriptor),
        };
        Ok(bytes)
    }

    pub fn seek(&mut self, offset: i64, whence: u64) -> Result<u64, Errno> {
        let Descriptor::File(_, file) = self else { return Err(Errno::NotSeekable) };
        Ok(file.seek(match whence {
            FROM_START => SeekFrom::Start(offset.try_into().map_err(|_| Errno::Invalid)?),
            FROM_HERE => SeekFrom::Current(offset),
            FROM_END => SeekFrom::End(offset),
            _ => return Err(Errno::Invalid),
        })?)
    }

    pub fn entries(&self) -> Result<Vec<(String, Status)>, Errno> {
        let Descriptor::Directory(place, _) = self else { return Err(Errno::NotDirectory) };
        let mut entries = Vec::new();
        for entry in fs::read_dir(&place.path)? {
            let entry = entry?;
            let status = Place { path: entry.path(), ..place.clone() }.status()?;
            entries.push((entry.file_name().to_string_lossy().into_owned(), status));
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.splice(..0, [(".".into(), place.status()?), ("..".into(), place.status()?)]);
        Ok(entries)
    }
}

pub(super) struct Files {
    descriptors: Vec<Option<Descriptor>>,
    /// How many there were at first.
    given: usize,
}

impl Files {
    /// Each directory has the host's path, and then the guest's.
    pub fn new(directories: &[(String, String)]) -> Result<Files, Error> {
        let mut descriptors = vec![Some(Descriptor::Input), Some(Descriptor::Output), Some(Descriptor::Output)];
        for (host, guest) in directories {
            let root = fs::read_dir(host).and_then(|_| fs::canonicalize(host));
            let root =
                root.map_err(|cause| Error::File { flag: "--dir", path: host.into(), cause: cause.to_string() })?;
            let place = Place { path: root.clone(), root, root_number: descriptors.len() };
            descriptors.push(Some(Descriptor::Directory(place, Some(guest.clone()))));
        }
        Ok(Files { given: descriptors.len(), descriptors })
    }

    pub fn has_opened_any(&self) -> bool {
        self.descriptors[self.given..].iter().any(Option::is_some)
    }

    pub fn get(&mut self, number: u64) -> Result<&mut Descriptor, Errno> {
        self.descriptors.get_mut(number as usize).and_then(Option::as_mut).ok_or(Errno::BadDescriptor)
    }

    pub fn close(&mut self, number: u64) {
        self.descriptors[number as usize] = None;
    }

    /// `follows_link` is about the last part of the path alone.
    pub fn resolve(&mut self, directory: u64, path: &str, follows_link: bool) -> Result<Place, Errno> {
        let Descriptor::Directory(base, _) = self.get(directory)? else { return Err(Errno::NotDirectory) };
        let joined = base.path.join(path);
        let resolved = match (joined.parent(), joined.file_name()) {
            (Some(parent), Some(name)) if !follows_link && joined.is_symlink() => {
                fs::canonicalize(parent).map(|it| it.join(name))
            }
            _ => fs::canonicalize(&joined),
        };
        // Not even whether a file exists may show outside.
        let nearest = joined.ancestors().find_map(|ancestor| fs::canonicalize(ancestor).ok());
        let is_inside = resolved.as_ref().ok().or(nearest.as_ref()).is_some_and(|path| path.starts_with(&base.root));
        if Path::new(path).has_root() || !is_inside {
            return Err(Errno::NotPermitted);
        }
        Ok(Place { path: resolved?, ..base.clone() })
    }

    pub fn open(&mut self, place: Place, must_be_directory: bool) -> Result<usize, Errno> {
        let descriptor = match place.status()?.kind {
            Kind::Directory => Descriptor::Directory(place, None),
            Kind::Link => return Err(Errno::Loop),
            _ if must_be_directory => return Err(Errno::NotDirectory),
            Kind::File => {
                let file = File::open(&place.path)?;
                Descriptor::File(place, file)
            }
            Kind::Other => return Err(Errno::NotPermitted),
        };
        self.descriptors.push(Some(descriptor));
        Ok(self.descriptors.len() - 1)
    }
}
