//! Finds and runs the real tools, and reads command lines.

use super::shims;
use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// The folders of a variable such as `PATH`, less those of the shims.
pub fn folders(variable: &str) -> Vec<PathBuf> {
    let all = std::env::var_os(variable).map(|list| Vec::from_iter(std::env::split_paths(&list)));
    all.into_iter().flatten().filter(|folder| !shims::is_ours(folder)).collect()
}

/// The program that the build would run without us.
pub fn find(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    find_in(name, folders("PATH"))
}

pub fn find_in(name: impl AsRef<OsStr>, folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let list = std::env::join_paths(folders).ok()?;
    which::which_in(name, Some(list), std::env::current_dir().ok()?).ok()
}

pub fn cannot_run(command: &Command) -> String {
    format!("cannot run {}", command.get_program().display())
}

pub fn run(command: &mut Command) -> Result<ExitStatus> {
    command.status().with_context(|| cannot_run(command))
}

/// Leaves the rest to `command`.
#[cfg(unix)]
pub fn become_command(command: &mut Command) -> Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command)).with_context(|| cannot_run(command))
}

#[cfg(not(unix))]
pub fn become_command(command: &mut Command) -> Result<ExitCode> {
    run(command).map(exit_code)
}

/// A signal gives 128 and its number, as in a shell.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return ExitCode::from(128 + signal as u8);
    }
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

/// The compiler driver that called this shim. It tells the linker neither where it is nor what it will do next.
#[derive(Default)]
pub struct Parent {
    pub program: Option<PathBuf>,
    /// Empty if the system does not say.
    pub line: Line,
}

impl Parent {
    pub fn get() -> Parent {
        let Ok(mut system) = System::new() else { return Parent::default() };
        let wanted = ProcessRefreshKind::nothing().with_exe(UpdateKind::Always).with_cmd(UpdateKind::Always);
        let mut describe = |pid| {
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted.without_tasks());
            let process = system.process(pid)?;
            Some((
                process.parent(),
                Parent { program: process.exe().map(Path::to_owned), line: Line::of(process.cmd()) },
            ))
        };
        let parent = sysinfo::get_current_pid().ok().and_then(|own| describe(own)?.0);
        parent.and_then(describe).map(|(_, parent)| parent).unwrap_or_default()
    }
}

/// A command line to look things up in, with its response files read. The tool itself gets the original words.
#[derive(Default)]
pub struct Line(pub Vec<String>);

impl Line {
    pub fn of(words: &[OsString]) -> Line {
        let expand = |word: &OsString| {
            let word = word.to_string_lossy();
            let text = word.strip_prefix('@').and_then(|path| std::fs::read_to_string(path).ok());
            text.and_then(|text| shlex::split(text.trim_start_matches('\u{feff}'))).unwrap_or_else(|| vec![word.into()])
        };
        Line(words.iter().flat_map(expand).collect())
    }

    pub fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// The first of `flags` that is there, alone or with `=`.
    pub fn any_of<'a>(&self, flags: &[&'a str]) -> Option<&'a str> {
        flags.iter().copied().find(|&flag| self.words().any(|word| word.split('=').next() == Some(flag)))
    }

    pub fn has(&self, flags: &[&str]) -> bool {
        self.any_of(flags).is_some()
    }

    /// Each value of a flag with these spellings, whether it follows `=` or is the next word.
    pub fn values(&self, spellings: &[&str]) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().enumerate().filter_map(move |(at, word)| match word.split_once('=') {
            Some((flag, value)) => spellings.contains(&flag).then_some(value),
            None => self.0.get(at + 1).filter(|_| spellings.contains(&word.as_str())).map(String::as_str),
        })
    }

    pub fn value(&self, spellings: &[&str]) -> Option<&str> {
        self.values(spellings).next_back()
    }
}
