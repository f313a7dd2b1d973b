//! The output loads wherever the input did.

use wasm_preexec::{Optimized, Options, optimize, size};

fn optimized(text: &str, options: &Options) -> Optimized {
    optimize(text.as_bytes(), options).unwrap()
}

fn sections(text: &str) -> Vec<String> {
    size::sections(&optimized(text, &Options::default()).bytes).map(|section| section.name.to_owned()).collect()
}

#[test]
fn a_section_that_came_first_stays_first() {
    for name in ["dylink", "dylink.0", "emscripten_metadata"] {
        let text =
            format!(r#"(module (@custom "{name}" (before first) "") (@custom "z" "") (func (export "f") nop nop))"#);
        assert_eq!(sections(&text), [name, "type", "function", "export", "code", "z"]);
    }
}

#[test]
fn no_section_with_stale_contents_stays() {
    for name in [
        "binaryen.js.called",
        "binaryen.removable.if.unused",
        "llvm.func_attr.annotate.hot",
        "metadata.code.trace_inst",
        "compilationHints",
        "signature",
        "precompiled_wee8",
        ".objcopy.removed",
    ] {
        let text = format!(r#"(module (@custom "{name}" "") (@custom "mine" "") (func) (func (export "f")))"#);
        assert_eq!(sections(&text), ["type", "function", "export", "code", "mine"], "{name}");
    }
}

/// A module whose imported memory gets a long run of zeros.
fn with_zeros(export: &str) -> String {
    let zeros = r"\00".repeat(3000);
    format!(
        r#"(module (import "env" "memory" (memory 1)) (data (i32.const 8) "a{zeros}b") (func $unused) (func (export "{export}") nop))"#
    )
}

#[test]
fn a_module_without_start_up_code_gains_no_start_section() {
    let has_start = |bytes: &[u8]| size::standard_section(bytes, "start").is_some();
    let kept = optimized(&with_zeros("call"), &Options::default());
    assert!(!has_start(&kept.bytes) && kept.bytes.len() > 3000);

    let promised = optimized(&with_zeros("call"), &Options { zero_filled_memory: true, ..Options::default() });
    assert!(!has_start(&promised.bytes) && promised.bytes.len() < 100);
    assert_eq!(promised.report.notes, [""; 0]);

    assert!(optimized(&with_zeros("_initialize"), &Options::default()).bytes.len() < 200);
}
