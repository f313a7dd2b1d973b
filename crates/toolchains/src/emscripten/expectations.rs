//! Keeps an optimized module readable for emcc, which takes these from the linker's output:
//!
//! - the texts of `EM_ASM`, `EM_JS` and `EM_JS_DEPS`, each of which it looks for in a single data segment;
//! - the imports, which decide how much of its library it writes;
//! - the code of `main`, which decides whether the JavaScript passes arguments;
//! - through Binaryen, the address of each passive segment, which it refuses to see copied to two.

use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

const TEXT_SECTIONS: [&str; 3] = ["em_asm", "em_js", "em_lib_deps"];
const FUNCTION_TEXT_PREFIX: &str = "__em_js__";
const MAINS: [&str; 2] = ["main", "__main_argc_argv"];

/// What becomes of the imports that the optimized code no longer calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnusedImports {
    /// Their JavaScript goes with them, unless the module holds JavaScript of its own, which may use it.
    Removed,
    Kept,
}

pub struct Expectations {
    texts: Vec<Range<u64>>,
    imports: Vec<(Import, FuncType)>,
    main_ignores_arguments: bool,
}

impl Expectations {
    /// `module` is the linker's output, and none for which [`has_texts_in_passive_data`] holds.
    pub fn of(module: &Module, unused_imports: UnusedImports) -> Expectations {
        let texts = texts(module);
        let mut imports = Vec::new();
        if unused_imports == UnusedImports::Kept || has_own_javascript(module) {
            let described = |(_, func): (_, &Func)| Some((func.import.clone()?, module.signature(func.ty).clone()));
            imports.extend(module.funcs.iter().filter_map(described));
        }
        let main_ignores_arguments = main_of(module).is_some_and(|(_, main)| seems_to_ignore_arguments(module, main));
        Expectations { texts, imports, main_ignores_arguments }
    }

    /// The last change before the module is written.
    pub fn meet(self, module: &mut Module) {
        join_segments(module, &self.texts);
        copy_each_segment_once(module);
        let present: FxHashSet<_> =
            module.funcs.iter().filter_map(|(_, func)| Some(func.import.as_ref()?.position)).collect();
        for (import, signature) in self.imports.into_iter().filter(|(import, _)| !present.contains(&import.position)) {
            let ty = module.intern_type(signature);
            module.add_func(Func::new(ty, Some(import)), Body::default());
        }
        let Some((export, main)) = main_of(module) else { return };
        match (self.main_ignores_arguments, seems_to_ignore_arguments(module, main)) {
            (true, false) => module.exports[export].item = Item::Func(ignoring_arguments(module, main)),
            (false, true) => {
                let mut code = Code::from_iter([Op::i32(0), Op::Drop]);
                code.copy_from(&module.bodies[main].code, 0..module.bodies[main].code.len());
                module.bodies[main].code = code;
            }
            _ => {}
        }
    }
}

/// With threads, emcc finds the texts by reading the start function, and fails on any that the linker did not write.
pub fn has_texts_in_passive_data(module: &Module) -> bool {
    let has_texts = has_own_javascript(module) || section(module, "em_lib_deps").is_some();
    has_texts && module.datas.iter().any(|(_, data)| data.active.is_none())
}

/// Whether the module evaluates texts, which can name anything in the script.
pub fn runs_scripts(module: &Module) -> bool {
    let mut names = module.funcs.iter().filter_map(|(_, func)| Some(&func.import.as_ref()?.name));
    names.any(|name| name.contains("_run_script") || name.contains("_load_script"))
}

fn has_own_javascript(module: &Module) -> bool {
    section(module, "em_asm").is_some() || module.exports.iter().any(|it| it.name.starts_with(FUNCTION_TEXT_PREFIX))
}

fn address_of(module: &Module, item: Item) -> Option<u64> {
    let Item::Global(global) = item else { return None };
    module.globals[global].source.own()?.offset()
}

fn section(module: &Module, name: &str) -> Option<Range<u64>> {
    let bound = |prefix| address_of(module, module.export(&format!("{prefix}{name}"))?);
    Some(bound("__start_")?..bound("__stop_")?)
}

/// The segments that hold a text. The linker gives each section one of its own.
fn texts(module: &Module) -> Vec<Range<u64>> {
    let functions = module.exports.iter().filter(|export| export.name.starts_with(FUNCTION_TEXT_PREFIX));
    let sections = TEXT_SECTIONS.into_iter().filter_map(|name| Some(section(module, name)?.start));
    let starts: Vec<_> = functions.filter_map(|export| address_of(module, export.item)).chain(sections).collect();
    let extents = module.datas.iter().filter_map(|(_, data)| module.data_extent(data));
    extents.filter(|extent| starts.iter().any(|start| extent.contains(start))).collect()
}

/// Packing cuts a segment at its zeros. This makes each extent a part of one segment again, with the bytes that it has.
fn join_segments(module: &mut Module, extents: &[Range<u64>]) {
    let memory = link::Link::MEMORY;
    let Some(image) = (!extents.is_empty()).then(|| Image::of(module, memory)).flatten() else { return };
    let ty = module.memories[memory].index_ty();
    for extent in extents {
        let (address, mut bytes) = (extent.start, vec![0; (extent.end - extent.start) as usize]);
        image.read(address, &mut bytes);
        module.datas.push(Data { active: Some((memory, ConstExpr::Const(ty, ty.wrap(address as i64)))), bytes });
    }
    if let Some(joined) = Image::of(module, memory) {
        joined.install(module, memory);
    }
}

/// Leaves one `memory.init` for each segment, in a function that the others call. Binaryen inlines it after its check.
fn copy_each_segment_once(module: &mut Module) {
    let copies = module.bodies.iter().flat_map(|body| body.code.iter()).filter_map(|&op| match op {
        Op::MemoryInit(data, memory) => Some((data, memory)),
        _ => None,
    });
    let mut copies: Vec<_> = copies.collect();
    copies.sort_unstable();
    let mut copiers = FxHashMap::default();
    for same in copies.chunk_by(|a, b| a == b).filter(|same| same.len() > 1) {
        let (data, memory) = same[0];
        let address = if module.memories[memory].ty.memory64 { ValType::I64 } else { ValType::I32 };
        let ty = module.intern_type(FuncType::new([address, ValType::I32, ValType::I32], []));
        let copier = module.add_func(Func::new(ty, None), Body::new(module.signature(ty)));
        copiers.insert(Op::MemoryInit(data, memory), copier);
    }
    if copiers.is_empty() {
        return;
    }
    for body in &mut module.bodies {
        body.code.replace_ops(|op| copiers.get(&op).copied().map(Op::Call));
    }
    for (copy, copier) in copiers {
        module.bodies[copier].code.extend([0, 1, 2].map(|index| Op::LocalGet(Local(index))).into_iter().chain([copy]));
    }
}

/// The position of the export, and its function.
fn main_of(module: &Module) -> Option<(usize, FuncId)> {
    let export = MAINS.iter().find_map(|name| module.exports.iter().position(|export| export.name == *name))?;
    match module.exports[export].item {
        Item::Func(main) if module.is_defined(main) => Some((export, main)),
        _ => None,
    }
}

/// emcc's own test, which is meant for the wrapper that clang puts around `main(void)`.
fn seems_to_ignore_arguments(module: &Module, main: FuncId) -> bool {
    module.bodies[main].code.iter().all(|&op| match op {
        Op::Call(callee) => module.signature_of(callee).params().is_empty(),
        Op::LocalGet(_) | Op::LocalSet(_) | Op::Return => true,
        _ => false,
    })
}

/// A wrapper that passes that test. It calls `main` with zeros, as the JavaScript would.
fn ignoring_arguments(module: &mut Module, main: FuncId) -> FuncId {
    let signature = module.signature_of(main).clone();
    let zeros = signature.params().iter().map(|&ty| Op::Const(if ty == ValType::I64 { Ty::I64 } else { Ty::I32 }, 0));
    let inner_signature = FuncType::new([], signature.results().iter().copied());
    let mut inner = Body::new(&inner_signature);
    inner.code.extend(zeros.chain([Op::Call(main)]));
    let inner_ty = module.intern_type(inner_signature);
    let mut outer = Body::new(&signature);
    outer.code.push(Op::Call(module.add_func(Func::new(inner_ty, None), inner)));
    module.add_func(Func::new(module.funcs[main].ty, None), outer)
}
