//! Files and folders that go when they are dropped, and also when the process is interrupted.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

const PREFIX: &str = ".wasm-preexec-";

/// What an interrupt has to remove.
static PENDING: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct Temporary {
    path: PathBuf,
}

impl Temporary {
    /// A new folder among the system's temporary files.
    pub fn folder() -> io::Result<Temporary> {
        let mut pending = pending();
        let path = tempfile::Builder::new().prefix(PREFIX).tempdir()?.keep();
        pending.push(path.clone());
        Ok(Temporary { path })
    }

    /// A new file that can be renamed to `target`.
    pub fn beside(target: &Path) -> io::Result<(Temporary, File)> {
        let mut pending = pending();
        // Unlike the default of a temporary file, `create_new` gives the mode that any new file gets.
        let create = |path: &Path| File::create_new(path);
        let made = tempfile::Builder::new().prefix(PREFIX).make_in(target.parent().unwrap_or(target), create)?;
        let (file, path) = made.keep()?;
        pending.push(path.clone());
        Ok((Temporary { path }, file))
    }

    /// Takes charge of a file that exists.
    pub fn adopt(path: PathBuf) -> Temporary {
        pending().push(path.clone());
        Temporary { path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut pending = pending();
        pending.retain(|path| *path != self.path);
        remove(&self.path);
    }
}

/// An interrupt waits for `work`, which must be brief, and neither make nor drop a [`Temporary`].
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _pending = pending();
    work()
}

fn pending() -> MutexGuard<'static, Vec<PathBuf>> {
    static WATCH: Once = Once::new();
    WATCH.call_once(watch_for_interrupts);
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove(path: &Path) {
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).ok();
}

/// Keeps the list locked, so that nothing new is made before the process ends.
fn remove_all_and(end: impl FnOnce()) {
    let pending = pending();
    pending.iter().for_each(|path| remove(path));
    end();
}

#[cfg(unix)]
fn watch_for_interrupts() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    // A signal that the caller has set aside, as `nohup` does, must not end the run.
    let is_heeded = |&signal: &libc::c_int| {
        // SAFETY: Zeros are a valid `sigaction`, and a call without a new action only reads the present one.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction != libc::SIG_IGN
        }
    };
    let heeded = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(is_heeded);
    let Ok(mut signals) = signal_hook::iterator::Signals::new(heeded) else { return };
    std::thread::spawn(move || {
        for signal in &mut signals {
            remove_all_and(|| drop(signal_hook::low_level::emulate_default_handler(signal)));
        }
    });
}

#[cfg(windows)]
fn watch_for_interrupts() {
    const STATUS_CONTROL_C_EXIT: u32 = 0xC000_013A;
    ctrlc::set_handler(|| remove_all_and(|| std::process::exit(STATUS_CONTROL_C_EXIT as i32))).ok();
}
