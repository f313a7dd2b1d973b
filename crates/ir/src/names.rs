//! Names as people read them.

use crate::ids::Item;
use crate::module::Module;

/// Demangles a Rust or C++ symbol, without Rust's hash. Anything else comes back as it is.
pub fn demangle(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return format!("{rust:#}");
    }
    let cpp = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok());
    cpp.flatten().unwrap_or_else(|| symbol.to_owned())
}

impl Module {
    /// The item's demangled name, its import or export name, or else its kind and its index in the input.
    pub fn display_name(&self, item: Item) -> String {
        let import = || self.import(item).map(|import| format!("{}.{}", import.module, import.name));
        let export = || self.exports.iter().find(|export| export.item == item).map(|export| export.name.clone());
        let (kind, id) = item.kind_and_id();
        let mut symbols = self.link.iter().flat_map(|link| &link.functions);
        let symbol = || symbols.find(|&&(_, func)| Item::Func(func) == item).map(|(name, _)| name);
        let named = self.names.get(&item).or_else(symbol).map(|name| demangle(name));
        named.or_else(import).or_else(export).unwrap_or_else(|| format!("{}[{id}]", Item::KINDS[kind]))
    }
}

/// Whether `name` is `pattern` with any text in place of each `*`.
pub fn matches_pattern(pattern: &str, name: &str) -> bool {
    wildmatch::WildMatchPattern::<'*', '\0'>::new(pattern).matches(name)
}
