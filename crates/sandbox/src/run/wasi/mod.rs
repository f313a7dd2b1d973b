//! The calls of WASI preview 1 that [`Grants`] can allow: those that read, and writes to the standard streams.
//!
//! No answer depends on the machine beyond what a flag names. Files have no times, and directories are sorted.

mod files;

use crate::cause::Cause;
use crate::error::Error;
use crate::prepare::grants::Grants;
use files::{Descriptor, Errno, Files, Status};
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::time::SystemTime;

/// The memory that a call's addresses refer to.
pub(super) trait Guest {
    fn read(&mut self, address: u64, length: u64) -> Result<Vec<u8>, Cause>;
    /// The bytes that the call is about to write.
    fn bytes_mut(&mut self, address: u64, length: u64) -> Result<&mut [u8], Cause>;

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Cause> {
        self.bytes_mut(address, bytes.len() as u64).map(|target| target.copy_from_slice(bytes))
    }

    fn write_size(&mut self, address: u64, size: usize) -> Result<(), Cause> {
        self.write(address, &(size as u32).to_le_bytes())
    }

    /// A list of buffers, each an address and a length.
    fn buffers(&mut self, address: u64, count: u64) -> Result<Vec<(u64, u64)>, Cause> {
        let bytes = self.read(address, count.saturating_mul(8))?;
        let pairs = bytes.as_chunks().0.iter().map(|&pair| u64::from_le_bytes(pair));
        Ok(pairs.map(|pair| (pair & u64::from(u32::MAX), pair >> 32)).collect())
    }
}

enum Failure {
    /// The module is told.
    Errno(Errno),
    Stop(Cause),
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Failure {
        Failure::Errno(errno)
    }
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Failure {
        Failure::Stop(cause)
    }
}

pub(crate) struct System {
    environment: Vec<String>,
    files: Files,
}

impl System {
    pub fn new(grants: &Grants) -> Result<System, Error> {
        let environment = grants.env.iter().map(|(name, value)| format!("{name}={value}\0")).collect();
        Ok(System { environment, files: Files::new(&grants.dirs)? })
    }

    /// A descriptor means nothing at run time.
    pub fn has_open_files(&self) -> bool {
        self.files.has_opened_any()
    }

    /// Returns the call's error number. Missing arguments are zeros.
    pub(super) fn call(&mut self, name: &str, args: &[u64], guest: &mut impl Guest) -> Result<u64, Cause> {
        let args = std::array::from_fn(|index| args.get(index).copied().unwrap_or(0));
        match self.answer(name, args, guest) {
            Ok(()) => Ok(0),
            Err(Failure::Errno(errno)) => Ok(errno as u64),
            Err(Failure::Stop(cause)) => Err(cause),
        }
    }

    fn answer(&mut self, name: &str, args: [u64; 9], guest: &mut impl Guest) -> Result<(), Failure> {
        match (name, args) {
            ("args_sizes_get", [count, size, ..]) => write_sizes(guest, &[], count, size)?,
            ("environ_sizes_get", [count, size, ..]) => write_sizes(guest, &self.environment, count, size)?,
            ("environ_get", [pointers, mut text, ..]) => {
                for (variable, pointer) in self.environment.iter().zip((pointers..).step_by(4)) {
                    guest.write_size(pointer, text as usize)?;
                    guest.write(text, variable.as_bytes())?;
                    text += variable.len() as u64;
                }
            }
            ("clock_res_get", [_, result, ..]) => guest.write(result, &1u64.to_le_bytes())?,
            ("clock_time_get", [clock, _, result, ..]) => guest.write(result, &nanoseconds(clock).to_le_bytes())?,
            ("random_get", [address, length, ..]) => {
                // The keys of a new hasher come from the operating system.
                let source = RandomState::new();
                for (index, chunk) in guest.bytes_mut(address, length)?.chunks_mut(8).enumerate() {
                    chunk.copy_from_slice(&source.hash_one(index).to_le_bytes()[..chunk.len()]);
                }
            }
            ("args_get" | "sched_yield", _) => {}
            ("path_open" | "path_filestat_get" | "path_readlink", _) => self.answer_for_path(name, args, guest)?,
            _ => self.answer_for_descriptor(name, args, guest)?,
        }
        Ok(())
    }

    fn answer_for_path(&mut self, name: &str, args: [u64; 9], guest: &mut impl Guest) -> Result<(), Failure> {
        const FOLLOWS_LINKS: u64 = 1;
        const MUST_BE_DIRECTORY: u64 = 2;
        let mut path = |address, length| -> Result<String, Failure> {
            Ok(String::from_utf8(guest.read(address, length)?).map_err(|_| Errno::NotFound)?)
        };
        match (name, args) {
            ("path_open", [directory, lookup, address, length, flags, _, _, _, result]) => {
                let place = self.files.resolve(directory, &path(address, length)?, lookup & FOLLOWS_LINKS != 0)?;
                guest.write_size(result, self.files.open(place, flags & MUST_BE_DIRECTORY != 0)?)?;
            }
            ("path_filestat_get", [directory, lookup, address, length, result, ..]) => {
                let place = self.files.resolve(directory, &path(address, length)?, lookup & FOLLOWS_LINKS != 0)?;
                guest.write(result, &encoded(place.status()?))?;
            }
            (_, [directory, address, length, buffer, capacity, result, ..]) => {
                let target = self.files.resolve(directory, &path(address, length)?, false)?.link_target()?;
                write_what_fits(guest, target.as_bytes(), (buffer, capacity), result)?;
            }
        }
        Ok(())
    }

    fn answer_for_descriptor(&mut self, name: &str, args: [u64; 9], guest: &mut impl Guest) -> Result<(), Failure> {
        let [number, args @ ..] = args;
        let descriptor = self.files.get(number)?;
        match (name, args) {
            ("fd_prestat_get", [result, ..]) => {
                guest.write(result, &((descriptor.preopened_name()?.len() as u64) << 32).to_le_bytes())?
            }
            ("fd_prestat_dir_name", [address, length, ..]) => {
                let name = descriptor.preopened_name()?;
                let fits = name.len() as u64 <= length;
                guest.write(address, fits.then_some(name.as_bytes()).ok_or(Errno::Invalid)?)?
            }
            ("fd_fdstat_get", [result, ..]) => {
                const ALL_RIGHTS: u64 = (1 << 30) - 1;
                let fields = [descriptor.status()?.kind as u64, ALL_RIGHTS, ALL_RIGHTS];
                guest.write(result, fields.map(u64::to_le_bytes).as_flattened())?
            }
            ("fd_filestat_get", [result, ..]) => guest.write(result, &encoded(descriptor.status()?))?,
            ("fd_read", [buffers, count, result, ..]) => read(guest, descriptor, buffers, count, result)?,
            ("fd_pread", [buffers, count, offset, result, ..]) => {
                let position = descriptor.seek(0, files::FROM_HERE)?;
                descriptor.seek(offset as i64, files::FROM_START)?;
                let outcome = read(guest, descriptor, buffers, count, result);
                descriptor.seek(position as i64, files::FROM_START)?;
                outcome?
            }
            ("fd_write", [buffers, count, result, ..]) if matches!(descriptor, Descriptor::Output) => {
                let mut written = 0;
                for (address, length) in guest.buffers(buffers, count)? {
                    // The build's standard output may be the module itself.
                    std::io::stderr().write_all(&guest.read(address, length)?).map_err(Errno::from)?;
                    written += length as usize;
                }
                guest.write_size(result, written)?
            }
            ("fd_seek", [offset, whence, result, ..]) => {
                guest.write(result, &descriptor.seek(offset as i64, whence)?.to_le_bytes())?
            }
            ("fd_tell", [result, ..]) => guest.write(result, &descriptor.seek(0, files::FROM_HERE)?.to_le_bytes())?,
            ("fd_readdir", [buffer, capacity, first, result, ..]) => {
                let mut bytes = Vec::new();
                for (next, (name, status)) in (1..).zip(descriptor.entries()?).skip(first as usize) {
                    let fields = [next, status.number, name.len() as u64 | (status.kind as u64) << 32];
                    bytes.extend(fields.map(u64::to_le_bytes).as_flattened().iter().chain(name.as_bytes()));
                }
                write_what_fits(guest, &bytes, (buffer, capacity), result)?
            }
            ("fd_advise", _) => {}
            ("fd_close", _) => self.files.close(number),
            _ => return Err(Errno::BadDescriptor.into()),
        }
        Ok(())
    }
}

/// Only the time of day is the build's. The other clocks count from an unspecified moment, which is now.
fn nanoseconds(clock: u64) -> u64 {
    static START: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
    let elapsed = if clock == 0 { SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() } else { START.elapsed() };
    // Go takes a monotonic clock that reads zero for a broken one.
    (elapsed.as_nanos() as u64).max(1)
}

fn write_sizes(guest: &mut impl Guest, strings: &[String], count: u64, size: u64) -> Result<(), Cause> {
    guest.write_size(count, strings.len())?;
    guest.write_size(size, strings.iter().map(String::len).sum())
}

fn write_what_fits(guest: &mut impl Guest, bytes: &[u8], buffer: (u64, u64), result: u64) -> Result<(), Cause> {
    let length = bytes.len().min(buffer.1 as usize);
    guest.write(buffer.0, &bytes[..length])?;
    guest.write_size(result, length)
}

fn read(guest: &mut impl Guest, from: &mut Descriptor, buffers: u64, count: u64, result: u64) -> Result<(), Failure> {
    let mut total = 0;
    for (address, length) in guest.buffers(buffers, count)? {
        let bytes = from.read(length)?;
        guest.write(address, &bytes)?;
        total += bytes.len();
    }
    Ok(guest.write_size(result, total)?)
}

fn encoded(Status { kind, number, size }: Status) -> Vec<u8> {
    let (device, links, time) = (0, 1, 0);
    [device, number, kind as u64, links, size, time, time, time].map(u64::to_le_bytes).concat()
}
