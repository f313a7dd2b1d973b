//! What emcc reads from a module that was optimized before it.

use super::*;
use ir::{Item, Module, Op};
use toolchains::emscripten::UnusedImports;

fn for_emcc(items: &str, imports: UnusedImports) -> Module {
    let text = format!(r#"(module (import "env" "unused" (func)) (memory (export "memory") 1) {items})"#);
    let passes = Some(vec![wasm_preexec::Step::Minify]);
    let options = wasm_preexec::Options { for_emcc: Some(imports), passes, ..Default::default() };
    read(&wasm_preexec::optimize(text.as_bytes(), &options).unwrap().bytes)
}

fn has_import(module: &Module) -> bool {
    module.funcs.iter().any(|(_, func)| func.import.is_some())
}

#[test]
fn texts_stay_in_one_segment_with_their_last_zero() {
    let text = format!("a(){}b()\0", "\0".repeat(30));
    let items = format!(
        r#"(data (i32.const 1024) "{}")
           (global (export "__start_em_asm") i32 (i32.const 1024))
           (global (export "__stop_em_asm") i32 (i32.const {}))"#,
        text.replace('\0', "\\00"),
        1024 + text.len()
    );
    let module = for_emcc(&items, UnusedImports::Removed);
    assert_eq!(Vec::from_iter(module.datas.iter().map(|(_, data)| &data.bytes[..])), [text.as_bytes()]);
    assert!(has_import(&module), "the text may use the import's JavaScript");
}

#[test]
fn no_segment_is_copied_in_two_places() {
    let items = r#"(data $text "abcd") (func (export "fill")
        (memory.init $text (i32.const 16) (i32.const 0) (i32.const 2))
        (memory.init $text (i32.const 64) (i32.const 2) (i32.const 2)))"#;
    let module = for_emcc(items, UnusedImports::Removed);
    let mut copied: Vec<_> = module.bodies.iter().flat_map(|body| body.code.iter()).collect();
    copied.retain(|op| matches!(op, Op::MemoryInit(..)));
    assert!(!copied.is_empty() && copied.len() == module.datas.ids().len(), "{copied:?}");
}

#[test]
fn unused_imports_stay_on_request() {
    assert!(has_import(&for_emcc("", UnusedImports::Kept)));
    assert!(!has_import(&for_emcc("", UnusedImports::Removed)));
}

#[test]
fn main_still_shows_whether_it_reads_its_arguments() {
    let looks_like_a_wrapper = |body: &str| {
        let main = format!(
            r#"(func $original (result i32) (i32.load (i32.const 8)))
               (func (export "main") (param i32 i32) (result i32) {body})"#
        );
        let module = for_emcc(&main, UnusedImports::Removed);
        let Some(Item::Func(main)) = module.export("main") else { panic!("the export is gone") };
        module.bodies[main].code.iter().all(|op| matches!(op, Op::Call(_) | Op::LocalGet(_)))
    };
    assert!(looks_like_a_wrapper("call $original"));
    assert!(!looks_like_a_wrapper("(i32.add (local.get 0) (i32.const 0))"));
}
