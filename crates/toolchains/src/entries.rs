//! The names under which toolchains export start-up code.

use ir::{FuncId, Item, Module};

/// The module from which WASI preview 1 is imported.
pub const WASI: &str = "wasi_snapshot_preview1";

pub fn exported_func(module: &Module, name: &str) -> Option<FuncId> {
    if let Item::Func(func) = module.export(name)? { Some(func) } else { None }
}
