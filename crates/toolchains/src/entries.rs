//! The names under which toolchains export start-up code, and what their hosts do around it.

use ir::{FuncId, FuncType, Import, Item, Local, Module, Op, Ty, TypeId};

/// The module from which WASI preview 1 is imported.
pub const WASI: &str = "wasi_snapshot_preview1";

/// The linker's function that calls every constructor.
pub const CONSTRUCTORS: &str = "__wasm_call_ctors";
pub const REACTOR: &str = "_initialize";
pub const COMMAND: &str = "_start";
pub const BINDGEN_START: &str = "__wbindgen_start";
/// In the order in which they run.
pub const WELL_KNOWN: [&str; 3] = [REACTOR, CONSTRUCTORS, BINDGEN_START];
pub const WIZER: [&str; 2] = ["wizer.initialize", "wizer-initialize"];
/// Generated JavaScript calls these without looking whether they exist.
pub const CALLED_BY_GLUE: [&str; 2] = [CONSTRUCTORS, BINDGEN_START];

pub const HEAP_BASE: &str = "__heap_base";

pub fn exported_func(module: &Module, name: &str) -> Option<FuncId> {
    if let Item::Func(func) = module.export(name)? { Some(func) } else { None }
}

/// The function of this name in the linker's symbols, the exports or the name section.
pub fn named_func(module: &Module, name: &str) -> Option<FuncId> {
    let is_named = |&func: &FuncId| module.names.get(&Item::Func(func)).is_some_and(|it| it == name);
    let symbol = module.link.as_ref().and_then(|link| link.function(name));
    symbol.or_else(|| exported_func(module, name)).or_else(|| module.defined_funcs().find(is_named))
}

/// Whether this is WASI, in any version.
pub fn is_wasi(import_module: &str) -> bool {
    import_module.starts_with("wasi_") || import_module.starts_with("wasi:")
}

/// Whether the import changes the instance, so that no stub can stand in for it. wasm-bindgen's fills a table.
pub fn changes_the_instance(import_name: &str) -> bool {
    import_name == "__wbindgen_init_externref_table"
}

/// Emscripten's `invoke_*` imports call the table entry that their first argument names.
pub fn type_invoked_by(module: &Module, func: FuncId) -> Option<TypeId> {
    module.funcs[func].import.as_ref().filter(|import| import.name.starts_with("invoke_"))?;
    let signature = module.signature_of(func);
    let invoked = FuncType::new(signature.params().get(1..)?.iter().copied(), signature.results().iter().copied());
    module.find_type(&invoked)
}

/// Whether a loader links the module with others, and writes to its memory and table before it calls an entry.
pub fn is_dynamically_linked(module: &Module) -> bool {
    ["dylink", "dylink.0"].into_iter().any(|name| module.custom(name).is_some())
}

/// Whether the host patches the data before it calls an entry.
pub fn needs_relocating(module: &Module) -> bool {
    module.export("__wasm_apply_data_relocs").is_some()
}

/// The size of the variable that an exported address of this name stands for, if the name tells. The linker's marks
/// stand for none.
pub fn size_of_exported(name: &str) -> Option<u64> {
    const MARKS: [&str; 12] = [
        HEAP_BASE,
        "__heap_end",
        "__data_end",
        "__global_base",
        "__memory_base",
        "__table_base",
        "__dso_handle",
        "__stack_low",
        "__stack_high",
        "__tls_size",
        "__tls_align",
        "__wasm_first_page_end",
    ];
    const MARK_PREFIXES: [&str; 3] = ["__start_em_", "__stop_", "__em_js__"];
    const BINDGEN_WORDS: [&str; 2] = ["__abort_handler", "__instance_terminated"];
    if MARKS.contains(&name) || MARK_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        return Some(0);
    }
    BINDGEN_WORDS.contains(&name).then_some(4)
}

/// Asyncify leaves an export and later calls it again.
pub fn is_asyncified(module: &Module) -> bool {
    let starts_unwinding = |func: FuncId| {
        matches!(
            module.bodies[func].code[..],
            [Op::Const(Ty::I32, 1), Op::GlobalSet(_), Op::LocalGet(Local(0)), Op::GlobalSet(_), ..]
        )
    };
    // Emscripten may have minified the name.
    module.exports.iter().any(|export| {
        export.name.starts_with("asyncify_") || matches!(export.item, Item::Func(func) if starts_unwinding(func))
    })
}

/// Whether a call of this import is sure not to call the module back. Those of `env` are Emscripten's.
pub fn never_calls_back(import: &Import) -> bool {
    const EMSCRIPTEN: [&str; 7] = [
        "_abort_js",
        "__assert_fail",
        "_emscripten_memcpy_js",
        "emscripten_date_now",
        "emscripten_get_now",
        "emscripten_notify_memory_growth",
        "emscripten_resize_heap",
    ];
    is_wasi(&import.module) || (import.module == "env" && EMSCRIPTEN.contains(&&*import.name))
}

/// The C++ ABI's way to register a destructor.
pub const REGISTER_DESTRUCTOR: &str = "__cxa_atexit";
