//! wasm-opt. We take its place for a module whose link we have. Any other goes through Binaryen first.

use crate::build::modules::{self, Origin, Outcome, Waiting};
use crate::build::process::{self, Line};
use crate::build::session::Session;
use crate::files::{self, Destination};
use crate::stand_in;
use crate::wasm_opt::translate;
use anyhow::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use toolchains::bindgen;
use wasm_preexec::Options;

pub const NAME: &str = "wasm-opt";

pub fn run(session: Option<&Session>, binaryen: Option<PathBuf>, words: &[OsString]) -> Result<ExitCode> {
    let request = session.and_then(|session| Request::parse(session, words));
    if let (Some(session), Some(request)) = (session, &request)
        && take_its_place(session, request, binaryen.is_some())?
    {
        return Ok(ExitCode::SUCCESS);
    }
    match (session, binaryen) {
        (_, None) => stand_in::run(words.into()).map(|()| ExitCode::SUCCESS),
        (None, Some(binaryen)) => process::become_command(Command::new(binaryen).args(words)),
        (Some(session), Some(binaryen)) => follow(session, &binaryen, words, request),
    }
}

/// A command line that only asks for a smaller module.
struct Request {
    input: PathBuf,
    output: PathBuf,
    options: Options,
}

impl Request {
    fn parse(session: &Session, words: &[OsString]) -> Option<Request> {
        // A step that only strips or checks must not undo what we have done.
        let flags = translate(words.to_vec()).ok()?.into_iter();
        let arguments = session.arguments(flags.filter(|flag| flag != "-O0" && flag != "--notes-only")).ok()?;
        let (input, output) = arguments.input.zip(arguments.output)?;
        let is_plain = is_module(&input) && is_file(&output) && !arguments.emit_text;
        let has_source_map = arguments.source_maps.output_source_map.is_some();
        (is_plain && !has_source_map).then_some(Request { input, output, options: arguments.options })
    }
}

fn is_module(path: &Path) -> bool {
    let mut magic = [0; 4];
    let read = |mut file| std::io::Read::read_exact(&mut file, &mut magic);
    path.is_file() && std::fs::File::open(path).and_then(read).is_ok() && magic == *b"\0asm"
}

fn is_file(path: &Path) -> bool {
    matches!(Destination::of(path), Destination::File(_)) && path.extension().is_none_or(|it| it != "wat")
}

/// Returns whether it did.
fn take_its_place(session: &Session, request: &Request, has_binaryen: bool) -> Result<bool> {
    let Request { input, output, options } = request;
    let (mut source, mut options) = (files::read(input)?, options.clone());
    let origin = Origin::of(session, &source);
    match &origin {
        Some(origin) if has_binaryen && !origin.had_link_facts => return Ok(false),
        Some(origin) if origin.was_made_with(&options) => {
            files::write_all(&[(output, &source)])?;
            return origin.pass_on(session, &source, output).map(|()| true);
        }
        Some(origin) => (source, options.linked) = (files::read(&origin.source)?, origin.linked.clone()),
        None if options.linked.is_some() => options.linked = options.linked.map(std::path::absolute).transpose()?,
        None => match Waiting::of(session, &source) {
            Some(waiting) => source = files::read(&waiting.serve(session)?)?,
            None => options.linked = link_behind(session, &source).map(|it| it.serve(session)).transpose()?,
        },
    }
    if has_binaryen && options.linked.is_none() && !modules::has_relocations(&source) {
        return Ok(false);
    }
    let Some(optimized) = modules::optimize(session, &source, &options, output)? else { return Ok(false) };
    if has_binaryen && !optimized.report.memory.used_relocations {
        return Ok(false);
    }
    let mut outcome = modules::deliver(session, &source, &options, optimized, output)?;
    outcome.paths.push(std::path::absolute(input)?);
    Outcome::take(session, input);
    origin.inspect(|origin| drop(origin.hand_over(session)));
    outcome.save(session, output).map(|()| true)
}

/// The link that a wasm-bindgen off the `PATH` made `module` from. It is the only one with the same data.
fn link_behind(session: &Session, module: &[u8]) -> Option<Waiting> {
    let mut candidates = session.all::<Waiting>();
    let read = |bytes: &[u8]| ir::read(bytes, ir::ReadOptions::default()).ok();
    let module = (!candidates.is_empty()).then(|| read(module))?.filter(bindgen::has_processed)?;
    candidates.retain(|waiting| {
        let linked = files::read(&waiting.linked).ok().and_then(|bytes| read(&bytes));
        linked.is_some_and(|linked| bindgen::has_data_of(&module, &linked))
    });
    candidates.pop().filter(|_| candidates.is_empty())
}

/// Runs Binaryen, and then optimizes what it wrote.
fn follow(session: &Session, binaryen: &Path, words: &[OsString], request: Option<Request>) -> Result<ExitCode> {
    let line = Line::of(words);
    let output = line.value(&["-o", "--output"]).map(Path::new);
    let input = line.words().map(Path::new).filter(|word| is_module(word)).min_by_key(|&word| Some(word) == output);
    let origin = input.and_then(|input| Origin::of(session, &files::read(input).ok()?));
    let mut words = words.to_vec();
    let (mut earlier, mut is_baked) = (Outcome::default(), origin.is_some());
    if let (Some(input), Some(known), Some(_)) = (input, &origin, output) {
        earlier = known.hand_over(session);
        if needs_the_original(&line, &words) {
            replace_input(&mut words, input, &session.keep(&without_relocations(&files::read(&known.source)?))?);
            (earlier, is_baked) = (Outcome::default(), false);
        }
    }
    let status = process::run(Command::new(binaryen).args(&words))?;

    let level = line.words().rfind(|word| word.starts_with("-O"));
    // What it printed of the module has to stay true.
    let describes = line.words().any(|word| word.starts_with("--print") || word.starts_with("--symbolmap"));
    let Some(output) = output.filter(|output| status.success() && is_module(output) && !describes) else {
        return Ok(process::exit_code(status));
    };
    let mut options = match request {
        Some(request) => Options { linked: None, ..request.options },
        None if level.is_none() && origin.is_none() => return Ok(ExitCode::SUCCESS),
        None => {
            let speed = matches!(level, Some("-O1" | "-O2" | "-O3" | "-O4")).then_some("-O1");
            session.options(speed.into_iter().chain(line.has(&NAME_FLAGS).then_some("-g")))?
        }
    };
    if is_baked {
        options = modules::without_preexec(options);
    }
    earlier.paths.splice(..0, input.map(std::path::absolute).transpose()?);
    let map = line.value(&["--output-source-map", "-osm"]).map(Path::new);
    modules::polish(session, output, map, options, earlier).map(|()| ExitCode::SUCCESS)
}

const NAME_FLAGS: [&str; 2] = ["-g", "--debuginfo"];

/// Whether the step may rely on what we have removed. Of the passes that we lack, only Asyncify is known not to.
fn needs_the_original(line: &Line, words: &[OsString]) -> bool {
    let others = words.iter().filter(|&word| word != "--asyncify").cloned();
    line.has(&NAME_FLAGS) || line.words().any(|word| word.contains("list@")) || translate(others).is_err()
}

/// Binaryen would copy them, though they no longer hold.
fn without_relocations(module: &[u8]) -> Vec<u8> {
    let mut bytes = wasm_encoder::Module::HEADER.to_vec();
    for section in wasm_preexec::size::sections(module) {
        if section.name != "linking" && !section.name.starts_with("reloc.") {
            bytes.extend(&module[section.range]);
        }
    }
    bytes
}

fn replace_input(words: &mut [OsString], input: &Path, source: &Path) {
    let is_input =
        |at: &usize| words[*at] == input && (*at == 0 || !matches!(words[at - 1].to_str(), Some("-o" | "--output")));
    if let Some(at) = (0..words.len()).find(is_input) {
        words[at] = source.into();
    }
}
