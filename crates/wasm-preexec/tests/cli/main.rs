//! Runs the command line as a user would, each test in a folder of its own.

mod budgets;
mod build;
mod check;
mod components;
mod faults;
mod no_loss;
mod optimize;
mod sizes;
mod stand_in;
mod stored;

use serde_json::Value;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

const PROGRAM: &str = env!("CARGO_BIN_EXE_wasm-preexec");

/// A Rust program with relocations, whose start-up parses a text.
const UNITS: &[u8] = include_bytes!("../../../../examples/units/units.wasm");

const SMALL: &str = r#"(module (func $unused) (func $answer (export "answer") (result i32) i32.const 42))"#;

struct Folder(tempfile::TempDir);

struct Ran {
    status: i32,
    stdout: Vec<u8>,
    stderr: String,
}

impl Folder {
    /// Holds `small.wat` and `units.wasm`.
    fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("small.wat", SMALL);
        folder.write("units.wasm", UNITS);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_remove("COLUMNS").env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    /// Takes the arguments split at spaces.
    fn run(&self, arguments: &str) -> Ran {
        Ran::of(self.command(PROGRAM).args(arguments.split(' ')), b"")
    }

    #[track_caller]
    fn ok(&self, arguments: &str) -> Ran {
        self.run(arguments).expect(0)
    }

    /// The run must fail with one line that holds `cause`, and make no file.
    #[track_caller]
    fn fails(&self, arguments: &str, cause: &str) {
        let files = self.files();
        let stderr = self.run(arguments).expect(1).stderr;
        assert!(stderr.contains(cause) && stderr.lines().count() == 1, "{stderr}");
        assert_eq!(self.files(), files);
    }
}

impl Ran {
    fn of(command: &mut Command, stdin: &[u8]) -> Ran {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin).unwrap();
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into();
        Ran { status: output.status.code().unwrap_or(-1), stdout: output.stdout, stderr }
    }

    #[track_caller]
    fn expect(self, status: i32) -> Ran {
        assert_eq!(self.status, status, "{}", self.stderr);
        self
    }

    fn text(self) -> String {
        String::from_utf8(self.stdout).unwrap()
    }

    fn json(self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }
}

/// One field of each object in a list.
fn column<T: serde::de::DeserializeOwned>(rows: &Value, field: &str) -> Vec<T> {
    rows.as_array().unwrap().iter().map(|row| serde_json::from_value(row[field].clone()).unwrap()).collect()
}

fn custom_sections(file: &[u8]) -> Vec<&str> {
    wasm_preexec::size::sections(file).filter(|section| section.is_custom()).map(|section| section.name).collect()
}

/// A module that exports these functions, each of about the given size.
fn module_of(functions: &[(&str, usize)]) -> String {
    let function = |(at, (name, size)): (usize, &(&str, usize))| {
        format!(r#"(func $"{name}" (export "f{at}") {})"#, "nop ".repeat(*size))
    };
    format!("(module {})", String::from_iter(functions.iter().enumerate().map(function)))
}
