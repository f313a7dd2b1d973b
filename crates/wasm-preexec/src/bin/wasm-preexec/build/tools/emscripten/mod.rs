//! emcc, which calls LLVM, Binaryen and Node where its configuration says.
//!
//! The link is optimized at once, while it has relocations, so that emcc writes JavaScript only for what is left.
//! Binaryen then does its steps as ever, and after the last of them the module is minified once more.

mod javascript;

use super::linker::{self, Plan};
use crate::build::modules::{self, Outcome};
use crate::build::process::{self, Line, Parent};
use crate::build::session::{Record, Session, Variables};
use crate::build::shims::{Shims, digest};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use toolchains::emscripten::{self, CommandLine, UnusedImports};
use wasm_preexec::Options;

pub const FOLDER: &str = "emscripten";
const EM_CONFIG_VARIABLE: &str = "WASM_PREEXEC_BUILD_EM_CONFIG";

const NODE: &str = "node";
const LLVM_TOOLS: &str = "clang clang++ clang-scan-deps lld llc opt wasm-ld llvm-ar llvm-as llvm-cov llvm-cxxfilt \
    llvm-dis llvm-dwarfdump llvm-dwp llvm-link llvm-nm llvm-objcopy llvm-objdump llvm-profdata llvm-ranlib llvm-readobj \
    llvm-size llvm-strings llvm-strip llvm-symbolizer";
const BINARYEN_TOOLS: &str =
    "wasm-as wasm-ctor-eval wasm-dis wasm-emscripten-finalize wasm-merge wasm-metadce wasm-opt wasm-split wasm2js";

const REPLACED: [&str; 5] =
    ["EM_LLVM_ROOT", "EM_BINARYEN_ROOT", "EM_NODE_JS", "EM_LLVM_ADD_VERSION", "EM_CLANG_ADD_VERSION"];

pub fn steer(shims: &Shims, program: &Path) -> Result<Variables> {
    let in_emsdk = std::env::var_os("EMSDK").map(|emsdk| Path::new(&emsdk).join("upstream/emscripten"));
    let beside = program.parent().map(Path::to_owned);
    let folders = Vec::from_iter(beside.into_iter().chain(process::folders("PATH")).chain(in_emsdk));
    let Some(em_config) = process::find_in("em-config", folders) else { return Ok(Vec::new()) };
    // emcc clears its cache when LLVM's folder changes, so its check is turned off below. But a cache that is kept
    // apart from Emscripten needs that check after an upgrade.
    if std::env::var_os("EM_CACHE").is_some()
        && let Some(emcc) = process::find_in("emcc", em_config.parent().map(Path::to_owned))
    {
        Command::new(emcc).arg("--check").output().ok();
    }
    let llvm = shims.add_all(&format!("{FOLDER}/llvm"), LLVM_TOOLS.split_whitespace())?;
    shims.add_all(&format!("{FOLDER}/bin"), BINARYEN_TOOLS.split_whitespace())?;
    let node = shims.add(format!("{FOLDER}/node"), NODE)?;
    let values = [llvm.into(), shims.folder(FOLDER).into(), node.into(), OsString::new(), OsString::new()];
    let others = [("EMCC_SKIP_SANITY_CHECK", "1".into()), (EM_CONFIG_VARIABLE, em_config.into())];
    Ok(REPLACED.into_iter().zip(values).chain(others).collect())
}

pub fn run(session: Option<&Session>, tool: &str, words: &[OsString]) -> Result<ExitCode> {
    if tool == NODE {
        return javascript::run(session, real_node(session)?, words);
    }
    let real = real_tool(session, tool)?;
    match (session, tool) {
        (Some(session), "wasm-ld") => linker::run(session, &real, words, |line, linked| plan(session, line, linked)),
        (Some(session), "llvm-objcopy") => strip(session, &real, words),
        (Some(session), "wasm-opt" | "wasm-metadce" | "wasm-emscripten-finalize" | "wasm-ctor-eval") => {
            run_binaryen(session, tool, &real, words)
        }
        _ => process::become_command(Command::new(real).args(words)),
    }
}

/// An answer of em-config's, which takes a while to give it.
#[derive(serde::Serialize, serde::Deserialize)]
struct Setting(Option<String>);

impl Record for Setting {
    const KIND: &str = "setting";
}

fn setting(session: Option<&Session>, name: &str) -> Result<Option<String>> {
    // emcc passes on which file it has read, so the answer is right for whichever Emscripten is calling.
    let key = digest(&(name, std::env::var_os("EM_CONFIG")));
    if let Some(Setting(value)) = session.and_then(|session| session.load(&key)) {
        return Ok(value);
    }
    let em_config = std::env::var_os(EM_CONFIG_VARIABLE).map(PathBuf::from).or_else(|| process::find("em-config"));
    let mut command = Command::new(em_config.context("cannot find em-config")?);
    command.arg(name).env("PATH", std::env::join_paths(process::folders("PATH"))?);
    for variable in REPLACED {
        match Session::own_variable(session, variable) {
            Some(value) => command.env(variable, value),
            None => command.env_remove(variable),
        };
    }
    let answer = command.output().with_context(|| process::cannot_run(&command))?;
    ensure!(answer.status.success(), "em-config {name} failed: {}", String::from_utf8_lossy(&answer.stderr).trim());
    let value = Some(String::from_utf8_lossy(&answer.stdout).trim().to_owned()).filter(|value| value != "None");
    session.map(|session| session.save(&key, &Setting(value.clone()))).transpose()?;
    Ok(value)
}

fn real_tool(session: Option<&Session>, tool: &str) -> Result<PathBuf> {
    let root = |name| setting(session, name)?.map(PathBuf::from).with_context(|| format!("Emscripten has no {name}"));
    let (folder, name) = if BINARYEN_TOOLS.split_whitespace().any(|name| name == tool) {
        (root("BINARYEN_ROOT")?.join("bin"), tool.to_owned())
    } else {
        let version = if matches!(tool, "clang" | "clang++") { "CLANG_ADD_VERSION" } else { "LLVM_ADD_VERSION" };
        (root("LLVM_ROOT")?, setting(session, version)?.map_or(tool.into(), |version| format!("{tool}-{version}")))
    };
    process::find_in(&name, [folder.clone()]).with_context(|| format!("cannot find {name} in {}", folder.display()))
}

/// The setting is a program and its flags, which em-config prints as a list in Python.
fn real_node(session: Option<&Session>) -> Result<Command> {
    let list = setting(session, "NODE_JS")?.unwrap_or_default();
    let words = shlex::split(list.trim_matches(['[', ']'])).unwrap_or_default();
    let mut words = words.iter().map(|word| word.trim_end_matches(','));
    let mut node = Command::new(words.next().and_then(process::find).context("cannot find Emscripten's Node")?);
    node.args(words);
    Ok(node)
}

/// There is none if the caller is not emcc, or cannot be seen.
fn emccs_line() -> Option<CommandLine> {
    let line = Parent::get().line;
    let is_emcc = |word: &str| Path::new(word).file_stem().is_some_and(|name| name == "emcc" || name == "em++");
    let added = std::env::var("EMCC_CFLAGS").ok().and_then(|flags| shlex::split(&flags)).unwrap_or_default();
    line.words().any(is_emcc).then(|| CommandLine::parse(line.words().chain(added.iter().map(String::as_str))))
}

/// Whether the names have to last through Binaryen's steps for our sake.
fn needs_names(options: &Options) -> bool {
    options.debug_info || options.symbol_map
}

fn plan(session: &Session, line: &Line, linked: &[u8]) -> Result<Plan> {
    let leave = |cause: &str| Ok(Plan::LeaveAlone(format!("the relocations are not used, {cause}")));
    let Some(emcc) = emccs_line() else { return leave("since emcc's own command line cannot be read") };
    if let Some(obstacle) = &emcc.obstacle {
        return leave(&format!("since {obstacle} needs the code as it was linked"));
    }
    if line.has(&[linker::EMIT_RELOCS]) && !emcc.runs_binaryen {
        return leave("since the build asks for them itself, and may read them");
    }
    let module = ir::read(linked, Default::default()).ok();
    if line.has(&["--shared-memory"]) && module.as_ref().is_some_and(emscripten::has_texts_in_passive_data) {
        return leave("since with threads emcc finds EM_ASM and EM_JS only in the code as it was linked");
    }
    let shows_library = emcc.shows_library || module.as_ref().is_some_and(emscripten::runs_scripts);
    javascript::note_link(session, module.as_ref(), shows_library)?;

    let mut options = session.options(emcc.favours_speed.then_some("-O1"))?;
    if !emcc.keeps_dwarf {
        options.stripped_sections.push(".debug_*".into());
    }
    options.debug_info |= !line.has(&["--strip-debug"]) || emcc.runs_binaryen && options.symbol_map;
    options.for_emcc =
        Some(if emcc.leans_on_library || shows_library { UnusedImports::Kept } else { UnusedImports::Removed });
    options.zero_filled_memory = true;
    Ok(Plan::Optimize(options.into()))
}

/// emcc strips the names before Binaryen's steps, together with other sections, and may strip them alone at the end.
fn strip(session: &Session, objcopy: &Path, words: &[OsString]) -> Result<ExitCode> {
    let options = session.options([])?;
    let is_before_binaryen = Line::of(words).values(&["--remove-section"]).any(|section| section != "name");
    let keeps_names = if is_before_binaryen { needs_names(&options) } else { options.debug_info };
    let words = words.iter().filter(|&word| !keeps_names || word != "--remove-section=name");
    process::become_command(Command::new(objcopy).args(words))
}

fn run_binaryen(session: &Session, tool: &str, real: &Path, words: &[OsString]) -> Result<ExitCode> {
    let line = Line::of(words);
    if let Some(graph) = line.value(&["--graph-file"]) {
        javascript::keep_shown_imports(session, Path::new(graph))?;
    }
    let mut command = Command::new(real);
    command.args(words);
    let Some(output) = line.value(&["-o"]).map(Path::new) else { return process::become_command(&mut command) };
    command.args(needs_names(&session.options([])?).then_some("-g"));
    let is_last = match tool {
        "wasm-opt" => !line.has(&["--no-stack-ir"]),
        "wasm-metadce" => line.has(&["--optimize-stack-ir"]),
        _ => false,
    };
    if !is_last {
        return process::become_command(&mut command);
    }
    let status = process::run(&mut command)?;
    if status.success() {
        let speed = emccs_line().is_some_and(|emcc| emcc.favours_speed).then_some("-O1");
        let mut options = modules::without_preexec(session.options(speed.into_iter().chain(line.any_of(&["-g"])))?);
        // A side module may be given memory that was in use.
        options.zero_filled_memory |= !modules::has_section(&crate::files::read(output)?, "dylink.0");
        let map = line.value(&["--output-source-map"]).map(Path::new);
        modules::polish(session, output, map, options, Outcome::take(session, output))?;
    }
    Ok(process::exit_code(status))
}
