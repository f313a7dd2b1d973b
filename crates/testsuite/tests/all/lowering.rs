//! `--lower` gives a module that behaves the same in an engine without the proposal.

use testsuite::{Engine, Verdict, compare};
use wasm_preexec::{Level, Lowering, Options, optimize, size};
use wasmparser::{Validator, WasmFeatures};

/// Each call is an export of its own, so that a trap hides nothing.
fn check(declarations: &str, calls: impl IntoIterator<Item = String>) {
    let exports = calls.into_iter().enumerate().map(|(number, call)| format!(r#"(func (export "f{number}") {call})"#));
    let input = wat::parse_str(format!("(module {declarations} {})", String::from_iter(exports))).unwrap();
    let old_engine = WasmFeatures::MVP | WasmFeatures::MEMORY64 | WasmFeatures::MULTI_MEMORY;
    for level in [Level::None, Level::Size] {
        let lowered = vec![Lowering::SignExtension, Lowering::CopyFill, Lowering::Saturation];
        let output = optimize(&input, &Options { level, lowered, ..Options::default() }).unwrap().bytes;
        Validator::new_with_features(old_engine).validate_all(&output).unwrap();
        let verdict = compare(&input, &output, Engine::Wasmi);
        assert!(matches!(verdict, Verdict::Same), "{level:?}: {verdict:?}");
    }
}

#[test]
fn signs_extend() {
    let ops = ["i32.extend8_s", "i32.extend16_s", "i64.extend8_s", "i64.extend16_s", "i64.extend32_s"];
    check("", ops.map(|op| format!("(param {0}) (result {0}) ({op} (local.get 0))", &op[..3])));
}

#[test]
fn conversions_saturate_at_every_edge() {
    let mut calls = Vec::new();
    for (to, from) in [("i32", "f32"), ("i32", "f64"), ("i64", "f32"), ("i64", "f64")] {
        for size in "nan inf 0 0.9 1 0x1.fffffep30 0x1p31 2147483648.9 0x1.fffffep31 0x1p32 0x1p63 0x1p64".split(' ') {
            for (sign, kind) in [('+', 's'), ('+', 'u'), ('-', 's'), ('-', 'u')] {
                calls.push(format!("(result {to}) ({to}.trunc_sat_{from}_{kind} ({from}.const {sign}{size}))"));
            }
        }
    }
    check("", calls);
}

#[test]
fn copies_overlap_and_trap_before_they_write() {
    let memories = r#"(memory $a (export "a") 1) (memory $b (export "b") i64 1)
        (data (memory $a) (i32.const 100) "abcdefgh") (data (memory $b) (i64.const 100) "ABCDEFGH")"#;
    let spans = [
        (102, 100, 6),
        (100, 103, 5),
        (65532, 100, 5),
        (100, 65532, 5),
        (65536, 0, 0),
        (65537, 0, 0),
        (-1, 100, 2),
        (9, 9, -1),
    ];
    let mut calls = Vec::new();
    for (to, from, length) in spans {
        for (memory, ty) in [("$a", "i32"), ("$b", "i64")] {
            let (to, length) = (format!("({ty}.const {to})"), format!("({ty}.const {length})"));
            calls.push(format!("(memory.copy {memory} {memory} {to} ({ty}.const {from}) {length})"));
            calls.push(format!("(memory.fill {memory} {to} (i32.const {}) {length})", from + 256));
        }
        calls.push(format!("(memory.copy $a $b (i32.const {to}) (i64.const {from}) (i32.const {length}))"));
    }
    check(memories, calls);
}

#[test]
fn later_tools_are_told_that_the_feature_is_gone() {
    let input = r#"(module (@custom "target_features" "\02+\08sign-ext+\04simd"))"#;
    let options = Options { lowered: vec![Lowering::SignExtension], ..Options::default() };
    let output = optimize(input.as_bytes(), &options).unwrap().bytes;
    assert_eq!(size::sections(&output).last().unwrap().contents, b"\x01+\x04simd");
}
