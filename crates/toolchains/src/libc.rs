//! musl, on which wasi-libc and Emscripten's libc are built.

use ir::link::Link;
use ir::{FuncId, Module, Op};

/// If `func` is musl's `printf_core`, the function to which it passes the address of its place in the format.
///
/// In musl's source that is a variable of its own, so no other pointer into the frame reaches it.
pub fn reader_of_format(module: &Module, func: FuncId) -> Option<FuncId> {
    let link = module.link.as_ref()?;
    let is_named = |func: FuncId, name: &str| link.functions.iter().any(|(other, id)| *id == func && other == name);
    if !is_named(func, "printf_core") {
        return None;
    }
    let code = &module.bodies[func].code;
    let callee = |name: &str| code.iter().filter_map(|op| op.callee()).find(|&callee| is_named(callee, name));
    let names_states = |&op: &Op| module.symbol_of(op).is_some_and(|symbol| link.symbols[symbol].name == "states");
    callee("getint").filter(|_| callee("pop_arg").is_some() && code.iter().any(names_states))
}

/// musl's list of destructors grows by way of this.
pub fn is_calloc(link: &Link, func: FuncId) -> bool {
    link.function("calloc") == Some(func)
}

/// Whether `func` is libc's own `free`. A program may wrap that under the public name, but not under these.
pub fn is_own_free(module: &Module, func: FuncId) -> bool {
    let mut names = module.link.iter().flat_map(|link| &link.functions).filter(|(_, id)| *id == func);
    names.any(|(name, _)| matches!(name.as_str(), "dlfree" | "__libc_free" | "emscripten_builtin_free"))
}
