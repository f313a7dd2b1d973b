//! rustc, and Rust's standard library.

use ir::link::{Link, Object, Symbol, SymbolKind};
use ir::{FuncId, Image, Module, SymbolId, demangle};
use rustc_hash::FxHashSet;

const WORD: u64 = 4;
/// A vtable begins with the function that drops the value, its size and its alignment.
pub const FIRST_METHOD: u64 = 3 * WORD;

/// Lists the vtables of trait objects among the link facts. Later passes clear the words by which they are known.
///
/// rustc gives them no name. Only a constant counts that has their very layout, with the compiler's own function to drop
/// a value and nothing but methods. A program can still write the same bytes and use them otherwise, so the user has to
/// vouch that it does not.
pub fn find_vtables(module: &mut Module) {
    let Some(link) = module.link.as_ref().filter(|link| link.functions.iter().any(|(name, _)| is_drop_glue(name)))
    else {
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
    let is_slot = |symbol: &Symbol| matches!(symbol.kind, SymbolKind::Slot(_));
    // A pointer to data leads to the vtable of a supertrait.
    let may_be_method = |offset: u64| match pointer(offset) {
        Some(symbol) => !is_slot(symbol) || is_method(&symbol.name),
        None => number(offset) == Some(0),
    };
    let (Some(size), Some(alignment)) = (number(WORD), number(2 * WORD)) else { return false };
    alignment.is_power_of_two()
        && size.is_multiple_of(alignment)
        && pointer(0).is_some_and(|symbol| is_slot(symbol) && is_drop_glue(&symbol.name))
        && (FIRST_METHOD..len).step_by(WORD as usize).all(may_be_method)
}

fn is_drop_glue(name: &str) -> bool {
    let path = if name.contains("4core3ptr") { demangle(name) } else { return false };
    path.starts_with("core::ptr::drop_in_place") || path.starts_with("core::ptr::drop_glue")
}

/// Closures and shims do not count, since they are what a program's own tables mostly hold.
fn is_method(name: &str) -> bool {
    let path = demangle(name);
    let Some((owner, method)) = path.rsplit_once("::") else { return false };
    // The older mangling shows a method with a default body as `Trait::method`.
    let is_of_trait = owner.ends_with('>') && (owner.contains(" as ") || owner.contains(" for "))
        || name.starts_with("_ZN") && owner.rsplit("::").next().is_some_and(|it| it.starts_with(char::is_uppercase));
    is_of_trait && !method.contains('{') && method != "call_once"
}

/// The functions that run the arguments of `format_args!`, which pairs each value with a function that it names.
pub fn formatters(link: &Link) -> FxHashSet<FuncId> {
    let is_formatter = |name: &str| name.contains("4core3fmt5write") && demangle(name) == "core::fmt::write";
    link.functions.iter().filter(|(name, _)| is_formatter(name)).map(|&(_, func)| func).collect()
}
