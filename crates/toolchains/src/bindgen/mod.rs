//! wasm-bindgen, which rewrites a Rust module after the link.

mod carry;
mod matching;
mod table_setup;

pub use carry::has_data_of;
pub use table_setup::past_table_setup;

use ir::link::Unusable;
use ir::{Module, ReadError, ReadOptions};
use wasmparser::{Parser, Payload};

/// The section in which the macros tell wasm-bindgen what to generate. It takes that out.
pub const DESCRIPTIONS: &str = "__wasm_bindgen_unstable";

/// Whether this is wasm-bindgen's output.
pub fn has_processed(module: &Module) -> bool {
    let imports = module.funcs.iter().filter_map(|(_, func)| Some(&func.import.as_ref()?.name));
    let mut names = module.exports.iter().map(|export| &export.name).chain(imports);
    let is_producer = |producers: &[u8]| String::from_utf8_lossy(producers).contains("wasm-bindgen");
    module.custom(DESCRIPTIONS).is_none()
        && (names.any(|name| name.starts_with("__wbindgen_") || name.starts_with("__wbg_"))
            || module.custom("producers").is_some_and(is_producer))
}

/// Gives `module`, which was read from `file`, the link facts of the linker's output, or else the reason why it has none.
pub fn recover_link(module: &mut Module, file: &[u8], linkers_output: Option<&[u8]>) -> Result<(), ReadError> {
    if module.link.is_some() {
        return Ok(());
    }
    let Some(linked_file) = linkers_output else {
        if module.ignored_relocations.is_some() && has_processed(module) {
            let cause = "wasm-bindgen rewrote the module after the link; name the linker's output with --linked";
            module.ignored_relocations = Some(Unusable::Rewritten(cause));
        }
        return Ok(());
    };
    let linked = ir::read(linked_file, ReadOptions::default())?;
    // wasm-bindgen copies these sections, so they tell which link it was given.
    let is_other_link =
        linker_sections(file).next().is_some() && linker_sections(file).ne(linker_sections(linked_file));
    let outcome = if is_other_link { Err(carry::OTHER_LINK) } else { carry::carry(linked, module) };
    module.ignored_relocations = outcome.err();
    Ok(())
}

fn linker_sections(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    Parser::new(0).parse_all(file).filter_map(|payload| match payload {
        Ok(Payload::CustomSection(it)) if matches!(it.name(), "linking" | "reloc.CODE") => Some(it.data()),
        _ => None,
    })
}
