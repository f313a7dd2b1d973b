//! What becomes of each custom section when the code changes.

use crate::{Error, Options};
use ir::Module;

/// Refuses a module that a later tool still has to read by index, offset or instruction.
pub(crate) fn check_finished(module: &Module) -> Result<(), Error> {
    if module.custom("__wasm_bindgen_unstable").is_some() {
        let refusal = "wasm-bindgen has yet to process this module: run it first, then optimize its output";
        return Err(Error::Unsupported(refusal.into()));
    }
    Ok(())
}

/// Sections that hold indices, offsets or a hash of the code.
pub(crate) fn is_tied_to_code(name: &str) -> bool {
    matches!(name, "name" | "linking" | "build_id" | "external_debug_info" | "sourceMappingURL")
        || ["reloc.", ".debug_", "metadata.code."].iter().any(|prefix| name.starts_with(prefix))
}

/// Whether the section is copied as it is. Hosts can read those that no tool knows, so they are.
pub(crate) fn is_copied(name: &str, options: &Options) -> bool {
    let is_wanted = name != "producers" && (name != "component-name" || options.debug_info);
    is_wanted && !is_tied_to_code(name) && !is_stripped(name, options)
}

pub(crate) fn is_stripped(name: &str, options: &Options) -> bool {
    let matches =
        |pattern: &String| pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix));
    options.stripped_sections.iter().any(matches)
}
