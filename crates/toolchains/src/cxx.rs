//! The C++ ABI, and libc++.

use ir::link::{Link, Symbol};
use ir::{FuncId, Module, SymbolId};

/// Where a `locale::id` holds its facet's position in every locale's table, counted from one.
pub const FACET_NUMBER_OFFSET: u64 = 4;
/// Where a facet counts its owners, and where a locale's implementation points at its table.
const OWNERS_OFFSET: u64 = 4;
const TABLE_OFFSET: u64 = 8;

/// Whether this is a vtable or a construction vtable.
pub fn is_vtable(symbol: &Symbol) -> bool {
    symbol.object().is_some() && (symbol.name.starts_with("_ZTV") || symbol.name.starts_with("_ZTC"))
}

/// Whether this is the vtable of one of the classes behind `dynamic_cast` and `catch`. They are private to libc++abi,
/// which only makes plain virtual calls on them.
pub fn is_type_info_vtable(symbol: &Symbol) -> bool {
    is_vtable(symbol) && symbol.name.starts_with("_ZTVN10__cxxabiv1") && symbol.name.ends_with("_type_infoE")
}

/// Whether this is the `id` member of one of libc++'s facets.
pub fn is_facet_id(symbol: &Symbol) -> bool {
    let is_two_words = symbol.object().is_some_and(|object| object.extent.end - object.extent.start == 8);
    is_two_words && symbol.name.starts_with("_ZNSt3__") && symbol.name.ends_with("2idE")
}

/// Whether a local of the function may hold a facet's position, which then no longer shows whose it is.
pub fn may_hold_facet_number(module: &Module, link: &Link, func: FuncId) -> bool {
    let is_locales = |(name, id): &(String, FuncId)| *id == func && name.contains("St3__") && name.contains("6locale");
    let mut symbols = module.bodies[func].code.iter().filter_map(|&op| module.symbol_of(op));
    link.functions.iter().any(is_locales) || symbols.any(|symbol| is_facet_id(&link.symbols[symbol]))
}

/// If `func` is the part of `num_put` that prints an integer or a pointer, every format that it may build for `printf`.
///
/// The C++ standard lays these down, in `[facet.num.put.virtuals]`.
pub fn formats_built_by(link: &Link, func: FuncId) -> Option<Vec<String>> {
    let (name, _) = link.functions.iter().find(|&&(_, id)| id == func)?;
    let (_, class) = name.strip_prefix("_ZNKSt3__")?.split_once("7num_putI")?;
    // A program may specialize the class for an iterator or traits of its own.
    let standard = |letter| format!("{letter}NS_19ostreambuf_iteratorI{letter}NS_11char_traitsI{letter}EEEEE");
    let method = ['c', 'w'].into_iter().find_map(|letter| class.strip_prefix(&standard(letter)))?;
    let is_do_put = method.starts_with("6do_putE");
    if is_do_put && method.ends_with("PKv") {
        return Some(vec!["%p".into()]);
    }
    let is_of_integer =
        method.starts_with("17__do_put_integral") || is_do_put && method.ends_with(['l', 'm', 'x', 'y']);
    let starts =
        ["", "+", "#", "+#"].into_iter().flat_map(|flags| ["l", "ll"].map(|length| format!("%{flags}{length}")));
    is_of_integer.then(|| starts.flat_map(|start| "duoxX".chars().map(move |end| format!("{start}{end}"))).collect())
}

/// The address of each entry in the table of the classic locale, once start-up has built it, with the facet's `id`.
///
/// The table is private to libc++, which hands a facet out only to code that names its `id`. Otherwise it only counts
/// the facet's owners, and the classic locale owns its facets for good.
pub fn classic_facets(module: &Module, link: &Link) -> Vec<(u64, SymbolId)> {
    let is_classic = |name: &str| {
        name.ends_with("6locale5__imp19classic_locale_imp_E") || name.ends_with("6locale5__imp12make_classicEvE3buf")
    };
    let Some(locale) = link.symbols.iter().find(|symbol| is_classic(&symbol.name)).and_then(Symbol::object) else {
        return Vec::new();
    };
    let Some(image) = ir::Image::of(module, Link::MEMORY).filter(|_| !module.memories[Link::MEMORY].ty.memory64) else {
        return Vec::new();
    };
    let word = |address: u64| image.word(address);
    let entry_of = |id: &Symbol| {
        let table = word(locale.extent.start + TABLE_OFFSET)?..word(locale.extent.start + TABLE_OFFSET + 4)?;
        let entry = table.start + 4 * word(id.object()?.extent.start + FACET_NUMBER_OFFSET)?.checked_sub(1)?;
        let is_owned = table.contains(&entry) && word(word(entry)? + OWNERS_OFFSET)? >= 1;
        is_owned.then_some(entry)
    };
    link.iter()
        .filter(|(_, symbol)| is_facet_id(symbol))
        .filter_map(|(id, symbol)| Some((entry_of(symbol)?, id)))
        .collect()
}
