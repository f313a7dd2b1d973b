//! Optimizes each core module of a component, and leaves the component's own sections as they are, but for the
//! export of an init function that is dropped.

mod snapshot;
mod start_up;

use crate::{Error, Observer, Optimized, Options, Report, customs, pipeline};
use sandbox::{Error as PreexecError, Options as PreexecOptions};
use snapshot::{Removal, Snapshot};
use wasm_encoder::Encode;
use wasmparser::{BinaryReader, ExportSectionReader, Parser};

pub(crate) fn optimize(input: &[u8], options: &Options, observer: &mut dyn Observer) -> Result<Optimized, Error> {
    if options.source_map.is_some() {
        return Err(Error::Options("a source map describes one module, and this is a component".into()));
    }
    ir::validate(input)?;
    let start_up = start_up::analyze(input)?;
    let mut report = Report::default();
    let snapshot = Snapshot::find(&start_up, options, &mut report.notes)?;

    let (mut modules, mut symbols) = (0, Vec::new());
    let bytes = rewrite(input, options, snapshot.as_ref().and_then(|snapshot| snapshot.removal), |module| {
        let is_exact = start_up.initialized_first.contains(&modules);
        let mut options = options.clone();
        options.preexec = PreexecOptions {
            only_exports: Some(Vec::from_iter(is_exact.then(|| start_up::ENTRY.into()))),
            snapshot: Vec::new(),
            drop_init_func: false,
            keep_init_func: None,
            ..options.preexec
        };
        let mut optimized = match snapshot.as_ref().filter(|snapshot| snapshot.module == modules) {
            Some(snapshot) => optimize_with_snapshot(module, snapshot, &options, observer)?,
            None => {
                (options.preexec.strict, options.preexec.allow_wasi) = (false, false);
                // A module without a memory of its own is an adapter or glue, with no state that is worth baking.
                options.no_preexec |= size::standard_section(module, "memory").is_none();
                pipeline::optimize_module(module, &options, observer)?
            }
        };
        if !is_exact && !options.no_preexec && exports_entry(module) {
            let note = "_initialize is not baked, since the component may use the module before it or call it twice";
            optimized.report.notes.push(note.into());
        }
        report.add_module(modules, optimized.report);
        symbols.extend(optimized.symbol_map.into_iter().flat_map(|map| map.modules));
        modules += 1;
        Ok(optimized.bytes)
    })?;
    ir::validate(&bytes).map_err(Error::invalid_output)?;
    Ok(Optimized {
        bytes,
        source_map: None,
        symbol_map: options.symbol_map.then(|| size::SymbolMap::new(symbols)),
        report,
    })
}

fn optimize_with_snapshot(
    module: &[u8],
    snapshot: &Snapshot,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Optimized, Error> {
    let mut with_snapshot = options.clone();
    with_snapshot.preexec.snapshot.push(snapshot.entry.into());
    match pipeline::optimize_module(module, &with_snapshot, observer) {
        Err(Error::Preexec(error)) if !snapshot.is_demanded => {
            let mut optimized = pipeline::optimize_module(module, options, observer)?;
            optimized.report.notes.push(match *error {
                PreexecError::NotBakedWhole { entry, stop, .. } => format!("no snapshot is taken: {entry} {stop}"),
                error => format!("no snapshot is taken: {error}"),
            });
            Ok(optimized)
        }
        outcome => outcome,
    }
}

fn exports_entry(module: &[u8]) -> bool {
    let exports =
        size::standard_section(module, "export").and_then(|it| ExportSectionReader::new(BinaryReader::new(it, 0)).ok());
    exports.into_iter().flatten().flatten().any(|export| export.name == start_up::ENTRY)
}

/// Replaces the core modules in the order of the file, at any depth.
fn rewrite(
    component: &[u8],
    options: &Options,
    removal: Option<Removal>,
    mut replace: impl FnMut(&[u8]) -> Result<Vec<u8>, Error>,
) -> Result<Vec<u8>, Error> {
    let open = |bytes| (bytes, size::sections(bytes), wasm_encoder::Component::HEADER.to_vec());
    let mut nesting = vec![open(component)];
    loop {
        let removal = removal.filter(|_| nesting.len() == 1);
        let (source, sections, output) = nesting.last_mut().expect("the outermost component returns");
        match sections.next() {
            Some(section) if section.is_nested() => {
                output.push(section.id);
                if Parser::is_component(section.contents) {
                    nesting.push(open(section.contents));
                } else {
                    replace(section.contents)?.encode(output);
                }
            }
            Some(section) if section.is_custom() && !customs::is_copied(section.name, options) => {}
            // Its indices would be stale.
            Some(section) if section.is_custom() && section.name == "component-name" && removal.is_some() => {}
            Some(section) => match removal.and_then(|removal| removal.rewrite(section.id, section.contents)) {
                Some(rewritten) => output.extend(rewritten),
                None => output.extend(&source[section.range]),
            },
            None => {
                let finished = std::mem::take(output);
                nesting.pop();
                match nesting.last_mut() {
                    Some((_, _, outer)) => finished.encode(outer),
                    None => return Ok(finished),
                }
            }
        }
    }
}
