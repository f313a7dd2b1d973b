//! rustc, to which a wrapper gives our linker.
//!
//! Cargo notices a change of linker or of `RUSTFLAGS`, and would build everything again. It does not notice a wrapper,
//! which also sees the user's own linker wherever that was set.

use super::linker::{self, DEFER_VARIABLE, Plan};
use crate::build::modules;
use crate::build::process::{self, Line};
use crate::build::session::{self, Session, Variables};
use crate::build::shims::{self, Shims};
use crate::files::Temporary;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

pub const FOLDER: &str = "rustc";
const WRAPPER: &str = "rustc-wrapper";
/// rustc tells by its name what kind of linker it is.
const LINKER: &str = "rust-lld";

const WRAPPER_VARIABLE: &str = "RUSTC_WRAPPER";
const OWN_WRAPPER_VARIABLE: &str = "WASM_PREEXEC_BUILD_RUSTC_WRAPPER";
const OWN_LINKER_VARIABLE: &str = "WASM_PREEXEC_BUILD_LINKER";

pub fn steer(shims: &Shims) -> Result<Variables> {
    shims.add(FOLDER, LINKER)?;
    Ok(chain(shims.add(FOLDER, WRAPPER)?, std::env::var_os(WRAPPER_VARIABLE)))
}

/// For a shim in Cargo's place: the build may have set a wrapper since, or gone to a folder that has one.
pub fn steer_again(session: &Session) -> Result<Variables> {
    let ours = shims::own_root()?.join(FOLDER).join(format!("{WRAPPER}{}", std::env::consts::EXE_SUFFIX));
    let set_since = std::env::var_os(WRAPPER_VARIABLE).filter(|wrapper| !shims::is_ours(wrapper.as_ref()));
    Ok(chain(ours, set_since.or_else(|| Session::own_variable(Some(session), WRAPPER_VARIABLE))))
}

/// Our variable hides the wrapper in Cargo's configuration, such as sccache, so we have to call that too.
fn chain(ours: PathBuf, from_variable: Option<OsString>) -> Variables {
    let configured = || {
        let others = std::env::vars_os().filter(|(name, _)| name != WRAPPER_VARIABLE);
        let options = cargo_config2::ResolveOptions::default().env(others);
        let config = cargo_config2::Config::load_with_options(std::env::current_dir().ok()?, options).ok()?;
        Some(config.build.rustc_wrapper?.into_os_string())
    };
    let own = from_variable.or_else(configured).unwrap_or_default();
    vec![(WRAPPER_VARIABLE, ours.into()), (OWN_WRAPPER_VARIABLE, own)]
}

pub fn run(session: Option<&Session>, tool: &str, words: &[OsString]) -> Result<ExitCode> {
    if tool == WRAPPER {
        return compile(session, words);
    }
    let own = std::env::var_os(OWN_LINKER_VARIABLE).filter(|own| !own.is_empty());
    let linker = match own {
        Some(own) => process::find(&own).with_context(|| format!("cannot find the linker {}", own.display()))?,
        None => usual_linker()?,
    };
    let Some(session) = session else { return process::become_command(Command::new(linker).args(words)) };
    linker::run(session, &linker, words, |line, linked| plan(session, line, linked))
}

fn plan(session: &Session, line: &Line, linked: &[u8]) -> Result<Plan> {
    linker::usual_plan(session, line, linked, wants_debug_info(linked))
}

/// Cargo has the linker strip it unless the profile asks for it.
pub fn wants_debug_info(module: &[u8]) -> bool {
    wasm_preexec::size::core_modules(module).into_iter().any(|core| modules::has_section(core, ".debug_info"))
}

/// rustc puts its own on the `PATH`. Distributions use the system's.
fn usual_linker() -> Result<PathBuf> {
    [LINKER, "lld", "wasm-ld"].into_iter().find_map(process::find).context("cannot find rust-lld")
}

fn compile(session: Option<&Session>, words: &[OsString]) -> Result<ExitCode> {
    let own_wrapper = std::env::var_os(OWN_WRAPPER_VARIABLE).filter(|wrapper| !wrapper.is_empty());
    let mut all_words = own_wrapper.iter().chain(words);
    let mut command = Command::new(all_words.next().context("Cargo named no compiler")?);
    command.args(all_words);

    let line = Line::of(words);
    let target = line.value(&["--target"]).and_then(|target| Path::new(target).file_name()?.to_str());
    let links = line.values(&["--crate-type"]).any(|kind| matches!(kind, "bin" | "cdylib"))
        && line.values(&["--emit"]).any(|kinds| kinds.split(',').any(|kind| kind == "link"));
    let Some(target) = target.filter(|target| target.starts_with("wasm") && links && session.is_some()) else {
        return process::become_command(&mut command);
    };

    let is_emscripten = target.ends_with("emscripten");
    let own_linker = codegen_option(&line, "linker");
    // A C compiler takes other flags, and finds a shim by itself.
    if !is_emscripten && !own_linker.is_some_and(is_c_compiler) {
        let is_component = target.contains("wasip") && !target.contains("wasip1");
        let own_linker = own_linker.or(is_component.then_some("wasm-component-ld"));
        let shim = std::env::current_exe()?.with_file_name(format!("{LINKER}{}", std::env::consts::EXE_SUFFIX));
        command.arg(OsString::from_iter(["-Clinker=".as_ref(), shim.as_os_str()]));
        command.env(OWN_LINKER_VARIABLE, own_linker.unwrap_or_default());
    }
    let status = process::run(&mut command)?;
    if status.success() && (is_emscripten || std::env::var_os(DEFER_VARIABLE).is_none()) {
        expire_with_this_build(&line)?;
    }
    Ok(process::exit_code(status))
}

fn codegen_option<'a>(line: &'a Line, name: &str) -> Option<&'a str> {
    line.words().rev().find_map(|word| {
        let option = word.strip_prefix("-C").or(word.strip_prefix("--codegen=")).unwrap_or(word);
        option.strip_prefix(name)?.strip_prefix('=')
    })
}

fn is_c_compiler(linker: &str) -> bool {
    let name = Path::new(linker).file_stem().unwrap_or_default().to_string_lossy();
    name.split('-').any(|part| matches!(part, "clang" | "clang++" | "gcc" | "g++" | "emcc"))
}

/// Cargo's own copy of the module is optimized, and no other build may take it for up to date. So the crate is made to
/// depend on a variable that differs in each.
fn expire_with_this_build(line: &Line) -> Result<()> {
    let (Some(folder), Some(name)) = (line.value(&["--out-dir"]), line.value(&["--crate-name"])) else { return Ok(()) };
    let path =
        Path::new(folder).join(format!("{name}{}.d", codegen_option(line, "extra-filename").unwrap_or_default()));
    let Ok(mut dependencies) = std::fs::File::options().append(true).open(&path) else { return Ok(()) };
    let value = std::env::var(session::VARIABLE)?.replace('\\', "\\\\");
    writeln!(dependencies, "# env-dep:{}={value}", session::VARIABLE)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// For `linker = "wasm-preexec"` in Cargo's configuration. rustc begins the linker's words with `-flavor`.
pub fn act_as_cargos_linker(words: &[OsString]) -> Result<ExitCode> {
    let linker = usual_linker()?;
    // Under `build`, a shim is in front of us. `-O0` comes from a profile that does not optimize.
    if Session::current().is_some() || Line::of(words).has(&["-O0"]) {
        return process::become_command(Command::new(linker).args(words));
    }
    let folder = Temporary::folder().context("cannot make a temporary folder")?;
    let session = Session::start(folder.path(), &[], &Vec::new(), None)?;
    linker::run(&session, &linker, words, |line, linked| plan(&session, line, linked))
}
