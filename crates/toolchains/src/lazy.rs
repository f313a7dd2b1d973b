//! What the standard libraries keep around lazy statics.

use ir::demangle;

/// Whether this object holds the keys of Rust's `HashMap`, which the language leaves unspecified. They come from
/// addresses on `wasm32-unknown-unknown`, and from an import wherever there is anything secret to them.
pub fn is_hash_seed(symbol: &str) -> bool {
    symbol.contains("11RandomState3new4KEYS") && demangle(symbol).trim_start_matches('<').starts_with("std::")
}

/// Whether rustc made this symbol, in either of its manglings.
pub fn is_rust(symbol: &str) -> bool {
    let is_hash =
        |text: &str| text.get(16..17) == Some("E") && text.bytes().take(16).all(|byte| byte.is_ascii_hexdigit());
    symbol.starts_with("_R") || (symbol.starts_with("_ZN") && symbol.split("17h").skip(1).any(is_hash))
}

/// Whether this is the cell of a `lazy_static!`. Only the macro's own code can name it. That never empties it, and its
/// initializer is declared apart from any variable.
pub fn is_lazy_static(symbol: &str) -> bool {
    symbol.contains("5deref11__stability4LAZY")
}

/// Whether this is the guard that C++ gives a static, which no program can name.
pub fn is_guard_of_local_static(symbol: &str) -> bool {
    symbol.starts_with("_ZGV")
}

/// Whether this is the slow path of the standard `Once`. It is given a temporary that holds the closure, and empties that.
pub fn is_once_call(func_name: &str) -> bool {
    func_name.contains("3std3sys") && func_name.contains("4Once4call")
}

/// Whether this is a function that only the slow path of the standard `LazyLock` calls.
pub fn is_private_to_lazy_lock(func_name: &str) -> bool {
    func_name.contains("3std4sync9lazy_lock14panic_poisoned")
}

/// The name that the source gives the static whose guard is in this object.
pub fn source_name(symbol: &str) -> String {
    let name = demangle(symbol);
    let name = name.strip_prefix("guard variable for ").unwrap_or(&name);
    if let Some((owner, _)) = name.split_once(" as core::ops::deref::Deref>::deref::__stability") {
        return owner.trim_start_matches('<').into();
    }
    // What `thread_local!` adds, and the number of a field that the compiler has split off.
    let end = name.split_once("::__RUST_STD_INTERNAL_VAL").map(|(path, _)| without_closures(path).len());
    let is_field = |&at: &usize| name[at + 1..].starts_with(|first: char| first.is_ascii_digit());
    let field = name.match_indices('.').map(|(at, _)| at).find(is_field);
    name[..end.or(field).unwrap_or(name.len())].into()
}

fn without_closures(mut path: &str) -> &str {
    while let Some((owner, _)) = path.rsplit_once("::").filter(|(_, last)| last.starts_with('{')) {
        path = owner;
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_static_has_the_name_that_its_author_knows() {
        for (symbol, name) in [
            ("_ZN1k2LL17h5c6c3660e6220681E", "k::LL"),
            ("_ZN1k2OL17hed37dc79bf325239E.3", "k::OL"),
            ("_ZN1k2TL28_$u7b$$u7b$closure$u7d$$u7d$23__RUST_STD_INTERNAL_VAL17hcecb9d5c9a6e7ba0E.4", "k::TL"),
            (
                "_ZN52_$LT$k..WORDS$u20$as$u20$core..ops..deref..Deref$GT$5deref11__stability4LAZY17h5c6c3660e6220681E",
                "k::WORDS",
            ),
            ("_ZGVZL6citiesvE6parsed", "cities()::parsed"),
            ("table.is_ready", "table.is_ready"),
        ] {
            assert_eq!(source_name(symbol), name);
        }
    }

    #[test]
    fn only_the_standard_library_has_a_hash_seed() {
        let keys =
            "_RNvNCNvNvMNtNtCsljiztaTWNn0_3std4hash6randomNtB8_11RandomState3new4KEYS023___RUST_STD_INTERNAL_VAL";
        assert!(is_hash_seed(keys));
        assert!(!is_hash_seed(&keys.replace("3std", "3app")));
    }
}
