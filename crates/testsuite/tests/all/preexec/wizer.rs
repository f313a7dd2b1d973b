//! Wizer's changes to the exports.

use super::*;

/// The idiom of C programs: `wizer.resume` enters `main` without running the constructors again.
const PROGRAM: &str = r#"(import "env" "log" (func $log)) (global $runs (mut i32) (i32.const 0))
    (func $ctors (global.set $runs (i32.add (global.get $runs) (i32.const 1))))
    (func (export "wizer.initialize") (call $ctors))
    (func (export "wizer.resume") (result i32) (global.get $runs))
    (func (export "_start") (result i32) (call $ctors) (global.get $runs))"#;

#[test]
fn a_renamed_function_replaces_its_destination() {
    for flag in ["-r", "--rename-func", "--func-rename"] {
        let trial = bake(&format!("{flag} _start=wizer.resume"), PROGRAM);
        trial.answers("_start", "1").answers("wizer.resume", "no such export").answers("wizer.initialize", "");
    }
    bake("-r _start=wizer.resume -r wizer.resume=_start", PROGRAM).answers("_start", "1").answers("wizer.resume", "2");
    assert_refused("-r a=b", PROGRAM, "--rename-func b: the module exports no function");
    assert_refused("-r a=_start -r a=wizer.resume", PROGRAM, "shares a name");
}

#[test]
fn the_entry_can_be_dropped() {
    for flags in ["--drop-init-func", "--keep-init-func=false --wasm-bulk-memory true --wasm-simd true"] {
        bake(flags, PROGRAM).answers("wizer.initialize", "no such export").answers("wizer.resume", "1");
    }
    let trial = bake("--drop-init-func", &PROGRAM.replace("wizer.initialize", "_initialize").replace("_start", "main"));
    trial.answers("_initialize", "no such export").answers("wizer.resume", "1");
}

#[test]
fn with_either_an_entry_that_cannot_be_baked_is_an_error() {
    for flags in ["--drop-init-func", "-r _start=wizer.resume"] {
        assert_refused(flags, &PROGRAM.replace("(func $ctors", "(func $ctors (call $log)"), "calls the import env.log");
        assert_refused(flags, &PROGRAM.replace("wizer.initialize", "other"), "needs a start-up entry");
    }
}

#[test]
fn an_entry_that_glue_calls_is_not_dropped() {
    for name in ["__wbindgen_start", "__wasm_call_ctors"] {
        let fields = format!(r#"(func (export "{name}")) (func (export "wizer.initialize"))"#);
        bake("--drop-init-func", &fields).answers(name, "").answers("wizer.initialize", "no such export");
    }
}
