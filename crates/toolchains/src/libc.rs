//! musl, on which wasi-libc and Emscripten's libc are built.

use ir::link::Link;
use ir::{FuncId, Module, Op};

/// The parameter of `printf_core` that is the format.
pub const FORMAT: u32 = 1;

pub fn is_printf_core(module: &Module, func: FuncId) -> bool {
    let Some(link) = module.link.as_ref().filter(|link| is_named(link, func, "printf_core")) else { return false };
    let names_states = |&op: &Op| module.symbol_of(op).is_some_and(|symbol| link.symbols[symbol].name == "states");
    module.bodies[func].code.iter().any(names_states) && callee_named(module, func, "pop_arg").is_some()
}

/// If `func` is musl's `printf_core`, the function to which it passes the address of its place in the format.
///
/// In musl's source that is a variable of its own, so no other pointer into the frame reaches it.
pub fn reader_of_format(module: &Module, func: FuncId) -> Option<FuncId> {
    is_printf_core(module, func).then(|| callee_named(module, func, "getint"))?
}

fn callee_named(module: &Module, caller: FuncId, name: &str) -> Option<FuncId> {
    let link = module.link.as_ref()?;
    module.bodies[caller].code.iter().filter_map(|op| op.callee()).find(|&callee| is_named(link, callee, name))
}

fn is_named(link: &Link, func: FuncId, name: &str) -> bool {
    link.functions.iter().any(|(other, id)| *id == func && other == name)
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
