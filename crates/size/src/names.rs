//! Names that stay the same from build to build, and the crate or namespace of each.

const STANDARD_CRATES: [&str; 3] = ["core", "alloc", "std"];

/// Demangles, and drops the hashes that another tool's demangling leaves: `core[2c5ad5f686fcca5c]`, `::h6b0eb9dea4c8a1d9`.
pub(crate) fn readable(symbol: &str) -> String {
    let demangled = ir::demangle(symbol.strip_prefix(".L").unwrap_or(symbol));
    let demangled = demangled.split(".llvm.").next().unwrap_or_default();
    without_hashes(&without_hashes(demangled, "::h", ""), "[", "]")
}

fn without_hashes(name: &str, opener: &str, closer: &str) -> String {
    let mut pieces = name.split(opener);
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let digits = piece.bytes().take_while(u8::is_ascii_hexdigit).count();
        match piece[digits..].strip_prefix(closer).filter(|_| (12..=16).contains(&digits)) {
            Some(rest) => kept += rest,
            None => kept.extend([opener, piece]),
        }
    }
    kept
}

/// An import's label. It has the function's own name too if that says more, as once Emscripten has minified the import.
pub(crate) fn of_import(module: &str, field: &str, name: Option<&String>) -> String {
    const LONGEST_MINIFIED: usize = 2;
    let label = format!("import {module}.{field}");
    match name {
        // A symbol map holds labels.
        Some(name) if name.starts_with(&label) => name.clone(),
        Some(name) if field.len() <= LONGEST_MINIFIED || !name.contains(field) => {
            format!("{label} ({})", readable(name.trim_start_matches("import ")))
        }
        _ => label,
    }
}

/// Marks a function that only a symbol map still knows.
pub(crate) const FORMER: &str = " (inlined or merged)";

/// Drops the numbers by which LLVM and wasm-bindgen tell namesakes apart, since they change with any edit:
/// `write_str.262`, `f() [clone .7]`, `drop[1]`.
pub(crate) fn lasting(name: &str) -> &str {
    let mut name = name.strip_suffix(FORMER).unwrap_or(name);
    while let Some(stem) = [(" [clone .", "]"), ("[", "]"), (".", "")].iter().find_map(|it| without_number(name, it)) {
        name = stem;
    }
    name
}

fn without_number<'a>(name: &'a str, &(opener, closer): &(&str, &str)) -> Option<&'a str> {
    let (stem, number) = name.strip_suffix(closer)?.rsplit_once(opener)?;
    (!stem.is_empty() && !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())).then_some(stem)
}

/// Whether the optimizer made this function out of code that others had in common.
pub(crate) fn is_outlined(name: &str) -> bool {
    without_number(name, &(".", "")) == Some("outlined")
}

/// Whether a compiler made up this data symbol, as for a string literal. Its number changes with any edit.
pub(crate) fn is_anonymous(symbol: &str) -> bool {
    let name = symbol.trim_start_matches(".L").trim_start_matches(['.', '_']);
    let is_local = symbol.starts_with(".L") || symbol.starts_with("anon.");
    name.is_empty()
        || is_local
            && ["anon", "str", "alloc_", "vtable.", "unnamed", "switch.table"].iter().any(|it| name.starts_with(it))
}

/// The crate, outermost namespace or package of a readable name.
pub(crate) fn namespace(name: &str) -> Option<&str> {
    let name = name.strip_prefix("{vtable(").map_or(name, |class| class.trim_end_matches(")}"));
    if name.starts_with("_GLOBAL__") {
        // A C++ file's constructors, named after the file.
        return None;
    }
    if name.starts_with('<') {
        // An impl of a standard trait or for a standard type is in the other's crate.
        let (ty, implemented) = name.split_once(" as ").unwrap_or((name, ""));
        let crates = [ty, implemented].map(first_path_root).into_iter().flatten();
        return crates.min_by_key(|root| STANDARD_CRATES.contains(root));
    }
    if name.contains("::") {
        let path = qualified_name(name)?;
        return path.split(['<', ':']).next().filter(|root| !root.is_empty());
    }
    let package_start = name.rfind('/').map_or(0, |slash| slash + 1);
    match name[package_start..].split_once('.') {
        // The linker numbers C functions of one name: `helper.1`.
        Some((package, member)) if !package.is_empty() && !member.starts_with(|c: char| c.is_ascii_digit()) => {
            Some(&name[..package_start + package.len()])
        }
        _ => name.rsplit_once('/').map(|(folder, _)| folder),
    }
}

fn first_path_root(text: &str) -> Option<&str> {
    text.split_once("::")?.0.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|root| !root.is_empty())
}

/// The path in `RESULT PATH(PARAMETERS)` or `typeinfo for PATH`, if it has a `::` outside its template arguments.
fn qualified_name(name: &str) -> Option<&str> {
    const ANONYMOUS: &str = "(anonymous namespace)";
    let (mut depth, mut word_start, mut is_path, mut earlier_path) = (0_u32, 0, false, None);
    for (at, character) in name.char_indices() {
        let rest = &name[at..];
        match character {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            '(' if rest.starts_with(ANONYMOUS) => return Some(if is_path { &name[word_start..] } else { ANONYMOUS }),
            '(' => return is_path.then(|| &name[word_start..]),
            'o' if rest.starts_with("operator") && name[..at].ends_with("::") => return Some(&name[word_start..]),
            ':' => is_path = true,
            ' ' => {
                earlier_path = is_path.then(|| &name[word_start..]).or(earlier_path);
                (word_start, is_path) = (at + 1, false);
            }
            _ => {}
        }
    }
    is_path.then(|| &name[word_start..]).or(earlier_path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_go() {
        for (symbol, name) in [
            ("_ZN4core3fmt5Write9write_fmt17ha316ed11c088c42aE", "core::fmt::Write::write_fmt"),
            ("app::run::h6b0eb9dea4c8a1d9 externref shim", "app::run externref shim"),
            ("<&str as core[2c5ad5f686fcca5c]::fmt::Debug>::fmt", "<&str as core::fmt::Debug>::fmt"),
            ("app::hash::add(int [16])", "app::hash::add(int [16])"),
            (".Ljson.Scanner.next", "json.Scanner.next"),
        ] {
            assert_eq!(readable(symbol), name);
        }
    }

    #[test]
    fn numbers_go() {
        for name in ["f", "f.262", "f.1.20", "f [clone .7]", "f[1]", "f.3 (inlined or merged)"] {
            assert_eq!(lasting(name), "f");
        }
        for name in ["sha256", "main.func1", "operator[]", "add(int [16])", ".5"] {
            assert_eq!(lasting(name), name);
        }
    }

    #[test]
    fn names_have_namespaces() {
        for (name, expected) in [
            ("core::ptr::drop_in_place<regex::Regex>", Some("core")),
            ("<alloc::vec::Vec<T> as serde::Serialize>::serialize", Some("serde")),
            ("<app::Point as core::fmt::Debug>::fmt", Some("app")),
            ("<&str as core::fmt::Debug>::fmt", Some("core")),
            ("<dlmalloc::Dlmalloc<dlmalloc::sys::System>>::free", Some("dlmalloc")),
            ("app::run externref shim", Some("app")),
            ("std::string json::dump<std::pair<int, int>>(json::Value const&)", Some("json")),
            ("std::string greet(std::string)", None),
            ("Grid<int, 3>::operator<(Grid<int, 3>)", Some("Grid")),
            ("(anonymous namespace)::helper()", Some("(anonymous namespace)")),
            ("typeinfo for std::exception", Some("std")),
            ("{vtable(std::exception)}", Some("std")),
            ("github.com/evanw/esbuild/logger.Print", Some("github.com/evanw/esbuild/logger")),
            ("~lib/rt/tlsf/allocateBlock", Some("~lib/rt/tlsf")),
            ("printf_core", None),
            ("helper.1", None),
            ("_GLOBAL__sub_I_main.cpp", None),
        ] {
            assert_eq!(namespace(name), expected, "{name}");
        }
    }
}
