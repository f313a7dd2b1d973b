//! Optimizes each core module of a component, and leaves the component's own sections as they are.

mod start_up;

use crate::{Error, Observer, Optimized, Options, Report, customs, pipeline};
use wasm_encoder::Encode;
use wasmparser::{BinaryReader, ExportSectionReader, Parser};

pub(crate) fn optimize(input: &[u8], options: &Options, observer: &mut dyn Observer) -> Result<Optimized, Error> {
    if options.depends_on_preexec() || !options.preexec.init.is_empty() || options.preexec.allow_wasi {
        let refusal = "a component's own instantiation decides what is baked, so it takes no flag that names an entry, \
                       nor --strict or --allow-wasi";
        return Err(Error::Options(refusal.into()));
    }
    if options.source_map.is_some() {
        return Err(Error::Options("a source map describes one module, and this is a component".into()));
    }
    ir::validate(input)?;
    let initialized_first = start_up::modules_initialized_first(input)?;

    let mut report = Report::default();
    let (mut modules, mut symbols) = (0, Vec::new());
    let bytes = rewrite(input, options, |module| {
        let mut options = options.clone();
        // A module without a memory of its own is an adapter or glue, with no state that is worth baking.
        options.no_preexec |= size::standard_section(module, "memory").is_none();
        let is_exact = initialized_first.contains(&modules);
        options.preexec.only_exports = Some(Vec::from_iter(is_exact.then(|| start_up::ENTRY.into())));
        let mut optimized = pipeline::optimize_module(module, &options, observer)?;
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

fn exports_entry(module: &[u8]) -> bool {
    let exports =
        size::standard_section(module, "export").and_then(|it| ExportSectionReader::new(BinaryReader::new(it, 0)).ok());
    exports.into_iter().flatten().flatten().any(|export| export.name == start_up::ENTRY)
}

/// Replaces the core modules in the order of the file, at any depth.
fn rewrite(
    component: &[u8],
    options: &Options,
    mut replace: impl FnMut(&[u8]) -> Result<Vec<u8>, Error>,
) -> Result<Vec<u8>, Error> {
    let open = |bytes| (bytes, size::sections(bytes), wasm_encoder::Component::HEADER.to_vec());
    let mut nesting = vec![open(component)];
    loop {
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
            Some(section) => output.extend(&source[section.range]),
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
