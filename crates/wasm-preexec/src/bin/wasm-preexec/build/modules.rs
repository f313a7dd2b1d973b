//! Optimizes the modules of a build, and follows each from tool to tool by the digest of its bytes.

use super::session::{Record, Session};
use super::shims::digest;
use crate::document::Document;
use crate::{files, start_up};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use wasm_preexec::size::{self, Metric};
use wasm_preexec::{Error, Level, Optimized, Options, PreexecReport};

/// Parts of the paths at which CMake, Autoconf and Meson try the compiler out. They search some results for texts.
const PROBES: [&str; 6] = ["CMakeScratch", "CMakeTmp", "CompilerIdC", "conftest", "meson-private", "sanitycheck"];

/// A link that is left as a plain build would leave it, for a later step to optimize. Its key is that module's digest.
#[derive(Serialize, Deserialize)]
pub struct Waiting {
    pub key: String,
    pub path: PathBuf,
    /// The same link with relocations.
    pub linked: PathBuf,
    pub is_served: bool,
}

/// What an output of ours was made from, so that a later step can make it anew with its own flags. Its key is the
/// output's digest.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub source: PathBuf,
    pub linked: Option<PathBuf>,
    pub had_link_facts: bool,
    settings: String,
    path: PathBuf,
}

/// What became of a module. Its key is the digest of its path.
#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    /// Where it was written, and then where it was before, to which wasm-pack moves it back.
    pub paths: Vec<PathBuf>,
    /// Raw and gzipped. There are none if it was left alone.
    pub sizes: Option<(u64, u64)>,
    /// Ready for the terminal.
    pub details: String,
    pub symbol_map: Option<String>,
}

impl Record for Waiting {
    const KIND: &str = "waiting";
}

impl Record for Origin {
    const KIND: &str = "origin";
}

impl Record for Outcome {
    const KIND: &str = "outcome";
}

impl Waiting {
    pub fn add(session: &Session, path: &Path, plain: &[u8], linked: PathBuf) -> Result<()> {
        let waiting = Waiting { key: digest(plain), path: std::path::absolute(path)?, linked, is_served: false };
        session.save(&waiting.key, &waiting)
    }

    pub fn of(session: &Session, plain: &[u8]) -> Option<Waiting> {
        session.load(&digest(plain))
    }

    /// Returns the link with relocations.
    pub fn serve(mut self, session: &Session) -> Result<PathBuf> {
        self.is_served = true;
        session.save(&self.key, &self)?;
        Ok(self.linked)
    }
}

impl Origin {
    pub fn of(session: &Session, output: &[u8]) -> Option<Origin> {
        session.load(&digest(output))
    }

    pub fn was_made_with(&self, options: &Options) -> bool {
        self.settings == settings(options)
    }

    /// The module goes on to another path, and is no longer reported under this one.
    pub fn hand_over(&self, session: &Session) -> Outcome {
        Outcome::take(session, &self.path)
    }

    /// Notes that `module`, which this describes, was copied to `path`.
    pub fn pass_on(&self, session: &Session, module: &[u8], path: &Path) -> Result<()> {
        Outcome { sizes: sizes(module), ..self.hand_over(session) }.save(session, path)?;
        session.save(&digest(module), &Origin { path: std::path::absolute(path)?, ..self.clone() })
    }
}

impl Outcome {
    pub fn take(session: &Session, path: &Path) -> Outcome {
        std::path::absolute(path).ok().and_then(|path| session.take(&digest(&path))).unwrap_or_default()
    }

    pub fn save(mut self, session: &Session, path: &Path) -> Result<()> {
        self.paths.insert(0, std::path::absolute(path)?);
        session.save(&digest(&self.paths[0]), &self)
    }
}

fn settings(options: &Options) -> String {
    format!("{:?}", Options { linked: None, ..options.clone() })
}

pub fn is_probe(output: &Path) -> bool {
    let path = std::path::absolute(output).unwrap_or_default();
    path.iter().rev().take(4).any(|part| PROBES.iter().any(|probe| part.to_string_lossy().starts_with(probe)))
}

pub fn has_section(module: &[u8], name: &str) -> bool {
    size::sections(module).any(|section| section.is_custom() && section.name == name)
}

pub fn has_relocations(module: &[u8]) -> bool {
    has_section(module, "linking")
}

pub fn awaits_bindgen(module: &[u8]) -> bool {
    has_section(module, toolchains::bindgen::DESCRIPTIONS)
}

/// Notes why the module at `path` is not optimized. That is an error if a host would count on what was asked for.
pub fn leave_alone(session: &Session, path: &Path, cause: &str) -> Result<()> {
    anyhow::ensure!(!session.options([])?.depends_on_preexec(), "cannot bake {}: {cause}", path.display());
    let mut document = Document::default();
    document.line(format!("note: {cause}"));
    Outcome { details: document.for_terminal(None), ..Outcome::default() }.save(session, path)
}

/// Gives nothing for a module that the optimizer cannot take, which the build then goes on with as it is.
pub fn optimize(session: &Session, source: &[u8], options: &Options, path: &Path) -> Result<Option<Optimized>> {
    crate::optimize::silence_panics();
    // The user's flags may name files.
    let here = std::env::current_dir()?;
    std::env::set_current_dir(&session.directory)?;
    let optimized = wasm_preexec::optimize(source, options);
    std::env::set_current_dir(here)?;
    match optimized {
        Ok(optimized) => Ok(Some(optimized)),
        Err(error @ (Error::Options(_) | Error::Preexec(_))) => Err(error).context(path.display().to_string()),
        Err(error) => leave_alone(session, path, &error.to_string()).map(|()| None),
    }
}

/// Optimizes `source` into the file at `path`. Returns whether it did.
pub fn replace(session: &Session, source: &[u8], options: &Options, path: &Path) -> Result<bool> {
    let Some(optimized) = optimize(session, source, options, path)? else { return Ok(false) };
    deliver(session, source, options, optimized, path)?.save(session, path)?;
    Ok(true)
}

/// A build that linked with relocations itself has now read them, if it wanted to.
pub fn replace_own_links(session: &Session) -> Result<()> {
    for waiting in session.all::<Waiting>().into_iter().filter(|waiting| !waiting.is_served) {
        let Ok(module) = files::read(&waiting.path) else { continue };
        if digest(&module[..]) == waiting.key && has_relocations(&module) && !awaits_bindgen(&module) {
            replace(session, &module, &session.options([])?, &waiting.path)?;
            waiting.serve(session)?;
        }
    }
    Ok(())
}

/// Writes what [`optimize`] gave.
pub fn deliver(session: &Session, source: &[u8], options: &Options, done: Optimized, path: &Path) -> Result<Outcome> {
    files::write_all(&[(path, &done.bytes)])?;
    let origin = Origin {
        source: session.keep(source)?,
        linked: options.linked.clone(),
        had_link_facts: done.report.memory.used_relocations,
        settings: settings(options),
        path: std::path::absolute(path)?,
    };
    session.save(&digest(&done.bytes[..]), &origin)?;

    let mut document = start_up_in_brief(done.report.preexec);
    done.report.notes.iter().for_each(|note| document.line(format!("note: {note}")));
    let symbol_map = done.symbol_map.map(|map| map.to_json());
    Ok(Outcome { paths: Vec::new(), sizes: sizes(&done.bytes), details: document.for_terminal(None), symbol_map })
}

/// Leaves out the chains of calls and the list of lazy statics, since a build may have many modules.
fn start_up_in_brief(mut report: PreexecReport) -> Document {
    report.entries.iter_mut().flat_map(|entry| &mut entry.stop).for_each(|stop| stop.call_chain.clear());
    let statics = std::mem::take(&mut report.lazy_statics);
    let mut document = Document::default();
    start_up::describe(&report, &mut document);
    match statics.iter().filter(|lazy| lazy.baked).count() {
        0 => {}
        baked => document.line(format!("lazy statics: {baked} of {} baked", statics.len())),
    }
    document
}

pub fn sizes(module: &[u8]) -> Option<(u64, u64)> {
    Some((Metric::Raw.measure(module), Metric::Gzip.measure(module)))
}

/// Optimizes what Binaryen wrote to `path`, and keeps whichever is the smaller download. `earlier` is what there is to
/// say of the steps before.
pub fn polish(
    session: &Session,
    path: &Path,
    map: Option<&Path>,
    mut options: Options,
    earlier: Outcome,
) -> Result<()> {
    if is_probe(path) {
        return Ok(());
    }
    let module = files::read(path)?;
    let url = size::sections(&module).find(|section| section.name == "sourceMappingURL");
    let url = url.and_then(|section| wasmparser::BinaryReader::new(section.contents, 0).read_string().ok());
    options.source_map = map.map(|map| crate::source_maps::read(map, url.unwrap_or_default())).transpose()?;
    let mut outcome = Outcome { sizes: sizes(&module), ..earlier };
    if url.is_some() != map.is_some() || has_section(&module, "external_debug_info") {
        return outcome.save(session, path);
    }
    let Some(optimized) = optimize(session, &module, &options, path)? else { return Ok(()) };
    let new_sizes = sizes(&optimized.bytes);
    // gzip stands for brotli, which would take longer than the optimizer.
    let counted = |(raw, gzip)| if options.metric == Some(Metric::Raw) { raw } else { gzip };
    let is_smaller = new_sizes.map(counted) <= outcome.sizes.map(counted);
    if is_smaller || options.symbol_map || options.depends_on_preexec() || options.level == Level::StartUp {
        let source_map = map.zip(optimized.source_map.as_ref().map(String::as_bytes));
        files::write_all(&Vec::from_iter([(path, &optimized.bytes[..])].into_iter().chain(source_map)))?;
        outcome.details += &start_up_in_brief(optimized.report.preexec).for_terminal(None);
        outcome.sizes = new_sizes;
        outcome.symbol_map = optimized.symbol_map.map(|map| map.to_json());
    }
    outcome.save(session, path)
}

/// For a module that has been through pre-execution, or through a step after which it cannot.
pub fn without_preexec(options: Options) -> Options {
    Options { no_preexec: true, preexec: Default::default(), ..options }
}
