//! The names that wasm-ld gives its sections and its own symbols.

/// What a symbol stands for that the linker defines, and that has no bytes.
pub(super) enum Marker<'a> {
    /// The address of nothing.
    Number,
    /// An end of all static data.
    Data,
    /// An end of this section.
    Section(&'a str),
    /// An end of the heap or the stack.
    Heap,
}

impl Marker<'_> {
    pub fn named(name: &str) -> Marker<'_> {
        match name {
            "__dso_handle" | "__memory_base" | "__table_base" | "__wasm_first_page_end" => Marker::Number,
            "__heap_base" | "__heap_end" | "__stack_low" | "__stack_high" => Marker::Heap,
            _ => match name.strip_prefix("__start_").or(name.strip_prefix("__stop_")) {
                Some(section) => Marker::Section(section),
                None => Marker::Data,
            },
        }
    }
}

pub(super) const STACK_POINTER: &str = "__stack_pointer";
pub(super) const TLS_BASE: &str = "__tls_base";

/// Before LLVM 18, the linker's own symbols are not flagged as absolute, and claim to be at the start of the data.
pub(super) fn may_be_linkers(symbol: &str) -> bool {
    symbol.starts_with("__")
}

/// wasi-libc takes the ends of the data for those of the main thread's stack here, and reads nothing between them.
pub(super) fn measures_stack(function: &str) -> bool {
    matches!(function, "__wasi_init_tp" | "__init_tp")
}

/// A compiler's private label, which no source code can name.
pub(super) fn is_private_label(symbol: &str) -> bool {
    symbol.starts_with(".L")
}

pub(super) fn is_read_only(section: &str) -> bool {
    is_of_kind(section, ".rodata")
}

/// Whether the linker fills the section with independent objects. Programs iterate over any other.
pub(super) fn is_divisible(section: &str) -> bool {
    [".rodata", ".data", ".bss"].iter().any(|kind| is_of_kind(section, kind))
}

/// With --no-merge-data-segments, each section has its object's name after a second dot.
fn is_of_kind(section: &str, kind: &str) -> bool {
    section.strip_prefix(kind).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
