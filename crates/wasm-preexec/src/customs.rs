//! What becomes of each custom section when the code changes.

use crate::error::Error;
use crate::options::Options;
use ir::Module;

/// Refuses a module that a later tool still has to read by index, offset or instruction.
pub(crate) fn check_finished(module: &Module) -> Result<(), Error> {
    if module.custom("__wasm_bindgen_unstable").is_some() {
        let refusal = "wasm-bindgen has yet to process this module: run it first, then optimize its output";
        return Err(Error::Unsupported(refusal.into()));
    }
    Ok(())
}

/// Sections that hold indices, offsets, a hash or a compiled form of the code.
const TIED_TO_CODE: &[&str] = &[
    // The linker's, and the compiler's list of annotated functions.
    "linking",
    "reloc.*",
    "llvm.func_attr.*",
    // Descriptions for debuggers.
    "name",
    ".debug_*",
    "external_debug_info",
    "sourceMappingURL",
    // Annotations of functions and instructions, for engines and for Binaryen.
    "metadata.code.*",
    "binaryen.*",
    "compilationHints",
    "webidl-bindings",
    "wasm-interface-types",
    // Hashes and signatures.
    "build_id",
    "signature",
    "signature_delimiter",
    // Machine code that a proxy runs in place of the module's.
    "precompiled_*",
    "wavm.precompiled_object",
];

/// Sections that nothing reads. llvm-objcopy leaves an empty one for each that it removes.
const UNREAD: &[&str] = &["producers", ".objcopy.removed"];

pub(crate) fn is_tied_to_code(name: &str) -> bool {
    TIED_TO_CODE.iter().any(|pattern| ir::matches_pattern(pattern, name))
}

/// Whether the section is copied as it is. Hosts can read those that no tool knows, so they are.
pub(crate) fn is_copied(name: &str, options: &Options) -> bool {
    let is_wanted = !UNREAD.contains(&name) && (name != "component-name" || options.debug_info);
    is_wanted && !is_tied_to_code(name) && !options.strips(name)
}
