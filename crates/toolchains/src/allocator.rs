//! dlmalloc, the allocator of wasi-libc, Emscripten and Rust.
//!
//! [`Allocator`] says where it is in a module, by names and calls. [`Heap`] proves from the bytes of a memory that it
//! is dlmalloc, and where its blocks are. Nothing is known of any other allocator.

mod heap;

pub use heap::{FLAGS, Heap};

use ir::link::Link;
use ir::{FuncId, Module, Op, SymbolId, demangle};
use rustc_hash::FxHashSet;

const C_STATE: &str = "_gm_";
/// The parameters, and the break of Emscripten's `sbrk`.
const C_OTHER_STATE: [&str; 2] = ["mparams", "sbrk_val"];
const C_PREFIXES: [&str; 5] = ["", "dl", "__libc_", "emscripten_builtin_", "internal_"];
/// A program may wrap `malloc` under its other names.
const OWN_MALLOC: [&str; 2] = ["dlmalloc", "emscripten_builtin_malloc"];
/// The function through which it gets more memory.
pub const SBRK: &str = "sbrk";
const ERRNO_LOCATION: &str = "__errno_location";
const RUST_CRATE: &str = "8dlmalloc8dlmalloc";
/// These return a block.
const ALLOCATING: [&str; 5] = ["malloc", "calloc", "realloc", "memalign", "aligned_alloc"];
const OTHER_OPERATIONS: [&str; 3] = ["free", "posix_memalign", "dispose_chunk"];

pub struct Allocator {
    /// The objects that say only which addresses are in use, which the languages leave unspecified. Any other object
    /// that its functions name is the program's, such as `errno` or the counter of a wrapper that was inlined.
    pub state: Vec<SymbolId>,
    /// Its operations, and all that they call.
    pub funcs: FxHashSet<FuncId>,
    /// The operations that return a block.
    pub allocating: Vec<FuncId>,
    /// Those of them that are surely no wrapper, and leave the block as it is. Their last parameter is its size.
    pub uninitialized: Vec<FuncId>,
    /// Those that take one back, which is their last parameter.
    pub freeing: Vec<FuncId>,
}

impl Allocator {
    pub fn of(module: &Module) -> Option<Allocator> {
        let link = module.link.as_ref()?;
        let bins = objects(link, |name| name == C_STATE || is_rust_state(name));
        // A wrapper has an operation's name, but does not touch the bins.
        let uses_bins = |func: FuncId| {
            module.bodies[func].code.iter().any(|&op| module.symbol_of(op).is_some_and(|it| bins.contains(&it)))
        };
        let (mut pending, mut allocating, mut freeing) = (Vec::new(), Vec::new(), Vec::new());
        let mut uninitialized = Vec::new();
        for &(ref name, func) in &link.functions {
            let Some(operation) = operation(name).filter(|_| module.is_defined(func)) else { continue };
            if name.contains(RUST_CRATE) || uses_bins(func) {
                pending.push(func);
                let (signature, word) =
                    (module.signature_of(func), module.memories.get(Link::MEMORY)?.index_ty().into());
                if ALLOCATING.contains(&operation) && signature.results() == [word] {
                    allocating.push(func);
                    let is_own_malloc =
                        OWN_MALLOC.contains(&&name[..]) || operation == "malloc" && name.contains(RUST_CRATE);
                    uninitialized.extend((is_own_malloc && signature.params().last() == Some(&word)).then_some(func));
                } else if operation == "free" && signature.params().last() == Some(&word) {
                    freeing.push(func);
                }
            }
        }
        if bins.is_empty() || pending.is_empty() {
            return None;
        }
        let mut funcs = FxHashSet::default();
        while let Some(func) = pending.pop() {
            if link.function(ERRNO_LOCATION) != Some(func) && funcs.insert(func) {
                pending.extend(module.bodies[func].code.iter().filter_map(|op| op.callee()));
            }
        }
        // A program may have a static of the same name.
        let symbols_in = |func: FuncId| module.bodies[func].code.iter().filter_map(|&op| module.symbol_of(op));
        let named: FxHashSet<_> = funcs.iter().flat_map(|&func| symbols_in(func)).collect();
        // Rust's operations may be handed their state.
        let is_handed_over = |object: SymbolId| {
            let calls_allocator = |func: FuncId| {
                module.bodies[func].code.iter().any(|op| op.callee().is_some_and(|callee| allocating.contains(&callee)))
            };
            is_rust_state(&link.symbols[object].name)
                && module.defined_funcs().any(|func| calls_allocator(func) && symbols_in(func).any(|it| it == object))
        };
        let mut state = [bins, objects(link, |name| C_OTHER_STATE.contains(&name))].concat();
        state.retain(|&object| named.contains(&object) || is_handed_over(object));
        Some(Allocator { state, funcs, allocating, uninitialized, freeing })
    }
}

fn objects(link: &Link, is_wanted: impl Fn(&str) -> bool) -> Vec<SymbolId> {
    link.objects().map(|(id, _)| id).filter(|&id| is_wanted(&link.symbols[id].name)).collect()
}

fn is_rust_state(name: &str) -> bool {
    name.contains("3std3sys") && name.contains("8DLMALLOC")
}

/// The operation that a function of this name may be.
fn operation(name: &str) -> Option<&'static str> {
    let mut operations = ALLOCATING.into_iter().chain(OTHER_OPERATIONS);
    if name.contains(RUST_CRATE) {
        let path = demangle(name);
        return operations.find(|operation| path.strip_suffix(operation).is_some_and(|owner| owner.ends_with(">::")));
    }
    operations.find(|operation| name.strip_suffix(operation).is_some_and(|prefix| C_PREFIXES.contains(&prefix)))
}

/// Whether `op`, in one of the allocator's functions, is how it gets at `errno`. It does so only when memory runs out.
pub fn reports_failure(module: &Module, link: &Link, op: Op) -> bool {
    module.symbol_of(op).is_some_and(|symbol| link.symbols[symbol].name == "errno")
        || op.callee().is_some_and(|callee| link.function(ERRNO_LOCATION) == Some(callee))
}
