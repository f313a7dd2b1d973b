//! Relocations are believed only if they describe the module.

use super::{linked, optimized};
use wasm_preexec::{Error, Options, optimize};

fn program() -> Vec<u8> {
    linked(
        r#"(elem (i32.const 100) $target)
        (func $target (call $show (i32.load (i32.load (i32.const 1028)))))
        (data $data.pointers (i32.const 1024) "\64\00\00\00\10\04\00\00")
        (data $rodata.text (i32.const 1040) "text")
        (func (export "check") (param i32) (call_indirect (i32.load (i32.const 1024))))"#,
    )
}

fn replaced(mut module: Vec<u8>, old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = module.windows(old.len()).position(|bytes| bytes == old).expect("the module has these bytes");
    module[at..at + new.len()].copy_from_slice(new);
    module
}

#[test]
fn stale_or_partial_relocations_are_ignored_with_a_note() {
    assert!(optimized(&program()).report.memory.used_relocations);
    for (old, new, cause) in [
        (&b"reloc.CODE"[..], &b"other"[..], "some are missing"),
        (b"reloc.DATA", b"other", "some are missing"),
        (b"linking", b"other", "no symbol table"),
        (b"\x41\x84\x88\x80\x80\x00", b"\x41\x84\x08\x01\x01\x01", "does not match"),
        (b"\x10\x04\x00\x00", b"\x11", "does not match"),
    ] {
        let report = optimized(&replaced(program(), old, new)).report;
        assert!(!report.memory.used_relocations);
        assert!(report.notes.iter().any(|note| note.contains(cause)), "{:?}", report.notes);
    }
}

#[test]
fn an_object_file_is_refused() {
    let object =
        r#"(module (import "env" "__linear_memory" (memory 0)) (func (export "f")) (@custom "linking" "\02"))"#;
    let error = optimize(&wat::parse_str(object).unwrap(), &Options::default()).unwrap_err();
    assert!(error.to_string().contains("object file"), "{error}");
}

#[test]
fn no_damage_to_the_linkers_sections_is_an_internal_error() {
    let module = program();
    let start = module.windows(7).position(|bytes| bytes == b"linking").unwrap();
    for (at, byte) in (start..module.len()).flat_map(|at| [0, 4, 0x7F].map(|byte| (at, byte))) {
        let mut damaged = module.clone();
        damaged[at] = byte;
        let outcome = optimize(&damaged, &Options::default());
        assert!(!matches!(outcome, Err(Error::Internal { .. })), "byte {at} as {byte}: {:?}", outcome.err());
    }
}

#[test]
fn a_number_that_equals_a_slot_is_no_sign_of_a_missing_relocation() {
    let items = r#"(elem (i32.const 100) $target) (func $target)
        (data $data.number (i32.const 1024) "\64\00\00\00")
        (func (export "check") (param i32) (call $show (i32.const 100)) (call $show (i32.load (i32.const 1024))))"#;
    let report = optimized(&replaced(linked(items), b"reloc.DATA", b"other")).report;
    assert_eq!(report.memory.ignored_relocations, None);
}
