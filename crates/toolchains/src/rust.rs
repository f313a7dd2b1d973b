//! rustc, and Rust's standard library.

use ir::link::{Link, Object, SymbolKind};
use ir::{FuncId, Image, Module, SymbolId, demangle};
use rustc_hash::FxHashSet;

const WORD: u64 = 4;
/// A vtable begins with the function that drops the value, its size and its alignment.
pub const FIRST_METHOD: u64 = 3 * WORD;

/// Lists the vtables of trait objects among the link facts. Later passes clear the words by which they are known.
///
/// rustc gives them no name. Only a constant that has their very layout, and nothing but methods of traits, counts.
pub fn find_vtables(module: &mut Module) {
    let Some(link) = module.link.as_ref().filter(|link| link.functions.iter().any(|(name, _)| is_method(name))) else {
        return;
    };
    let is_narrow = module.memories.get(Link::MEMORY).is_some_and(|memory| !memory.ty.memory64);
    let Some(image) = is_narrow.then(|| Image::of(module, Link::MEMORY)).flatten() else { return };
    let is_anonymous = |id: SymbolId| link.symbols[id].name.starts_with(".L");
    let vtables = link.objects().filter(|&(id, object)| is_anonymous(id) && is_vtable(link, &image, object));
    let vtables = vtables.map(|(id, _)| id).collect();
    module.link.as_mut().expect("it was just read").method_tables = vtables;
}

fn is_vtable(link: &Link, image: &Image, object: &Object) -> bool {
    let (start, len) = (object.extent.start, object.extent.end - object.extent.start);
    let pointers = link.pointers_in(&object.extent);
    if !object.is_read_only || len <= FIRST_METHOD || !len.is_multiple_of(WORD) || pointers.is_empty() {
        return false;
    }
    let pointer = |offset: u64| {
        let found = pointers.binary_search_by_key(&(start + offset), |pointer| pointer.address);
        found.ok().map(|at| &link.symbols[pointers[at].target])
    };
    let number = |offset: u64| image.word(start + offset).filter(|_| pointer(offset).is_none());
    let holds = |offset: u64, is_fitting: fn(&str) -> bool| match pointer(offset) {
        Some(symbol) if matches!(symbol.kind, SymbolKind::Slot(_)) => is_fitting(&symbol.name),
        // The vtable of a supertrait.
        Some(_) => offset >= FIRST_METHOD,
        None => number(offset) == Some(0),
    };
    let (Some(size), Some(alignment)) = (number(WORD), number(2 * WORD)) else { return false };
    alignment.is_power_of_two()
        && size.is_multiple_of(alignment)
        && holds(0, |name| name.contains("drop_in_place") || name.contains("drop_glue"))
        && (FIRST_METHOD..len).step_by(WORD as usize).all(|offset| holds(offset, is_method))
}

/// Whether this is the name of a trait's method, or of a closure, in either of rustc's manglings.
fn is_method(name: &str) -> bool {
    let marks = ["$u20$as$u20$", "$u20$for$u20$", "$u7b$$u7b$"];
    ["_RNvX", "_RNvY", "_RINvX", "_RNC", "_RNSNvY"].iter().any(|start| name.starts_with(start))
        || name.starts_with("_ZN") && marks.iter().any(|mark| name.contains(mark))
        || name.starts_with("_ZN") && is_provided_method(name)
}

/// The older mangling shows a method with a default body as `Trait::method`, like an associated function.
fn is_provided_method(name: &str) -> bool {
    let Ok(path) = rustc_demangle::try_demangle(name).map(|path| format!("{path:#}")) else { return false };
    path.rsplit("::").nth(1).is_some_and(|owner| owner.starts_with(char::is_uppercase))
}

/// The functions that run the arguments of `format_args!`, which pairs each value with a function that it names.
pub fn formatters(link: &Link) -> FxHashSet<FuncId> {
    let is_formatter = |name: &str| name.contains("4core3fmt5write") && demangle(name) == "core::fmt::write";
    link.functions.iter().filter(|(name, _)| is_formatter(name)).map(|&(_, func)| func).collect()
}
