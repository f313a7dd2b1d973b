//! wasm-bindgen, whose output is optimized with the facts of the link that it was given.

use crate::build::modules::{self, Waiting};
use crate::build::process::{self, Line};
use crate::build::session::Session;
use crate::files;
use anyhow::Result;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

/// These leave something that another tool reads beside the code, or in it. That module waits for wasm-opt.
const FOR_A_LATER_TOOL: [&str; 3] = ["--keep-lld-exports", "--source-map", "--split-debug-info"];

pub fn run(session: &Session, wasm_bindgen: &Path, words: &[OsString]) -> Result<ExitCode> {
    let status = process::run(Command::new(wasm_bindgen).args(words))?;
    let line = Line::of(words);
    let input = line.words().map(Path::new).find(|word| word.extension().is_some_and(|extension| extension == "wasm"));
    if status.success()
        && !line.has(&FOR_A_LATER_TOOL)
        && let (Some(input), Some(folder)) = (input, line.value(&["--out-dir"]))
    {
        let stem = input.file_stem().unwrap_or_default().to_string_lossy();
        let output = Path::new(folder).join(format!("{}_bg.wasm", line.value(&["--out-name"]).unwrap_or(&stem)));
        let keeps_debug_info = line.has(&["--keep-debug", "--debug"]);
        if output.exists() {
            optimize(session, input, &output, keeps_debug_info)?;
        }
    }
    Ok(process::exit_code(status))
}

fn optimize(session: &Session, input: &Path, output: &Path, keeps_debug_info: bool) -> Result<()> {
    let mut options = session.options(keeps_debug_info.then_some("-g"))?;
    let module = files::read(input)?;
    options.linked = match Waiting::of(session, &module) {
        Some(waiting) => Some(waiting.serve(session)?),
        None if modules::has_relocations(&module) => Some(session.keep(&module)?),
        None => None,
    };
    modules::replace(session, &files::read(output)?, &options, output).map(drop)
}
