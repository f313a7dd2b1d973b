//! Which functions are entries, and how they relate.

use super::*;
use Baked::*;

/// `$note` appends a digit to the number that `notes` returns.
const NOTES: &str = r#"(global $notes (mut i32) (i32.const 0)) (global $sum (mut i32) (i32.const 0)) WORK
    (func $note (param i32)
      (global.set $sum (i32.add (global.get $sum) (call $work)))
      (global.set $notes (i32.add (i32.mul (global.get $notes) (i32.const 10)) (local.get 0))))
    (func (export "notes") (result i32) (global.get $notes))
    (func (export "sum") (result i32) (global.get $sum))"#;
const LOG: &str = r#"(import "env" "log" (func $log (param i32)))"#;

fn entry(name: &str, digit: u32) -> String {
    format!(r#"(func (export "{name}") (call $note (i32.const {digit})))"#)
}

fn command(exports: &str) -> String {
    format!(
        r#"(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32))) (memory (export "memory") 1) WORK
        (func $ctors (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (call $work))))
        (func (export "_start") (call $ctors) (call $exit (i32.load (i32.const 0)))) {exports}"#
    )
}

#[test]
fn each_well_known_export_is_an_entry() {
    for name in ["_initialize", "__wasm_call_ctors", "__wbindgen_start", "wizer.initialize", "wizer-initialize"] {
        let trial = bake("", &format!("{NOTES} {}", entry(name, 1)));
        trial.baked(&[Whole]).work_is_gone().same(&format!("{name}, notes, sum"));
    }
}

#[test]
fn another_export_is_an_entry_only_when_named() {
    let fields = format!("{NOTES} {}", entry("init", 1));
    bake("", &fields).baked(&[]).same("notes, init, init, notes");
    bake("--init init", &fields).baked(&[Whole]).work_is_gone().same("init, notes, sum");
    assert_refused("--init nope", &fields, "--init nope: the module exports no function");
    assert_refused("--init f", r#"(func (export "f") (param i32))"#, "takes parameters");
}

#[test]
fn entries_run_in_a_fixed_order() {
    let entries = [entry("_start", 5), entry("snap", 4), entry("setup", 3), entry("_initialize", 2)].concat();
    let fields = format!("{NOTES} {entries} (func $start (call $note (i32.const 1))) (start $start)");
    let trial = bake("--init _start --snapshot snap --init setup --init _initialize", &fields);
    trial.baked(&[Whole; 5]).answers("notes", "12345").same("_initialize, setup, snap, _start, notes");
}

#[test]
fn other_callers_keep_the_original() {
    let fields = format!(
        r#"{NOTES} (table funcref (elem $f)) (func $f (export "_initialize") (export "again") (call $note (i32.const 1)))
        (func (export "indirect") (call_indirect (i32.const 0)))"#
    );
    bake("-O3 --init _initialize", &fields).baked(&[Whole]).answers("_initialize, again, indirect, notes", "111");
}

#[test]
fn an_entry_with_another_way_in_is_not_baked() {
    let constructors = r#"(func $__wasm_call_ctors (call $note (i32.const 1)))"#;
    let exported = r#"(export "__wasm_call_ctors" (func $__wasm_call_ctors))"#;
    let wrapped = r#"(func (export "_initialize") (call $__wasm_call_ctors))"#;
    for (entry, way, script) in [
        (exported, r#"(export "run" (func $__wasm_call_ctors))"#, "run"),
        (exported, r#"(func (export "run") (call $__wasm_call_ctors))"#, "run"),
        (
            exported,
            r#"(table funcref (elem $__wasm_call_ctors)) (func (export "run") (call_indirect (i32.const 0)))"#,
            "run",
        ),
        (exported, "(func $start (call $log (i32.const 0)) (call $__wasm_call_ctors)) (start $start)", "notes"),
        (wrapped, r#"(func (export "run") (call $__wasm_call_ctors))"#, "run"),
    ] {
        let trial = bake("-O3", &format!("{LOG} {NOTES} {constructors} {entry} {way}"));
        assert!(trial.same(&format!("{script}, notes")).report.entries.iter().all(|entry| entry.baked == Nothing));
    }
    let by_start = format!("{NOTES} {constructors} {exported} (func $start (call $__wasm_call_ctors)) (start $start)");
    bake("-O3", &by_start).baked(&[Whole, Nothing]).stops("name it with --init").same("notes");
}

#[test]
fn nothing_is_baked_in_a_module_that_a_loader_links() {
    for section in ["dylink", "dylink.0"] {
        let fields = format!(r#"(@custom "{section}" (before first) "") {NOTES} {}"#, entry("__wasm_call_ctors", 1));
        bake("-O3", &fields).baked(&[Nothing]).stops("a loader");
    }
}

#[test]
fn an_entry_keeps_its_results() {
    bake("--init f", r#"WORK (func (export "f") (result i32 i64) (call $work) (i64.const -2))"#)
        .work_is_gone()
        .same("f");
}

#[test]
fn an_entry_that_leaves_work_keeps_later_ones_as_they_are() {
    let first = r#"(func (export "_initialize") (call $note (i32.const 1)) (call $log (global.get $notes)))"#;
    let fields = format!("{LOG} {NOTES} {first} {}", entry("wizer.initialize", 2));
    let trial = bake("-O3", &fields);
    trial.stops("calls the import env.log").same("_initialize, notes, wizer.initialize, notes");
    assert_eq!(trial.report.entries[1].baked, Nothing);
    assert!(trial.report.entries[1].stop.as_ref().unwrap().reason.contains("runs after _initialize"));
}

#[test]
fn a_snapshot_is_baked_whole_whatever_the_size_and_forces_those_before_it() {
    let fields = r#"(memory (export "memory") 1) (func (export "snap") (i32.store (i32.const 0) (i32.const 7)))
        (func (export "_initialize") (memory.fill (i32.const 0) (i32.const 1) (i32.const 9000)))
        (func (export "peek") (param i32) (result i32) (i32.load8_u (local.get 0)))"#;
    bake("", fields).baked(&[Nothing]).stops("smaller as code");
    bake("--snapshot snap", fields).baked(&[Whole, Whole]).answers("peek 0", "7").answers("peek 8999", "1");
    bake("-O3", fields).baked(&[Nothing]).stops("quicker to run");
    let trial = bake("--strict", fields);
    trial.baked(&[Whole]).same("_initialize");
    assert!((8000..10_000).contains(&trial.report.estimated_growth));
}

#[test]
fn a_snapshot_that_stops_is_not_baked_at_all() {
    let entry = r#"(func (export "wizer.initialize") (call $note (i32.const 1)) (call $log (i32.const 0)))"#;
    bake("-O3", &format!("{LOG} {NOTES} {entry}")).baked(&[Nothing]).same("notes, wizer.initialize, notes");
    assert_refused("--snapshot wizer.initialize", &format!("{LOG} {NOTES} {entry}"), "--snapshot needs");
}

#[test]
fn start_is_an_entry_only_of_a_plain_command() {
    bake("", &command("")).baked(&[Part]).work_is_gone().same("_start");
    let with_export = command(r#"(func (export "poke") (i32.store (i32.const 0) (i32.const 41)))"#);
    bake("", &with_export).baked(&[]).same("poke, _start");
    bake("--init _start", &with_export).baked(&[Part]).same("_start");
    bake("", &command("").replace("wasi_snapshot_preview1", "env")).baked(&[]);
}

#[test]
fn a_command_that_exports_everything_runs_its_constructors_once() {
    for name in ["__wasm_call_ctors", "_initialize"] {
        let fields = command(&format!(r#"(export "{name}" (func $ctors))"#));
        bake("-O3", &fields).same("_start").same(name);
        bake("-O3 --init _start", &fields).same("_start");
        bake(&format!("-O3 --init {name}"), &fields).baked(&[Whole]).same(name);
        bake(&format!("-O3 --init {name} --init _start"), &fields).same(name).same("_start");
    }
}

#[test]
fn of_nested_entries_the_host_may_call_either() {
    let nested = |rest: &str| {
        format!(
            r#"{LOG} {NOTES} (func $ctors (export "__wasm_call_ctors") (call $note (i32.const 1)))
            (func (export "_initialize") (call $ctors) {rest})"#
        )
    };
    for (rest, extent) in [("", Whole), ("(call $note (i32.const 2))", Whole), ("(call $log (i32.const 0))", Nothing)] {
        bake("", &nested(rest))
            .baked(&[extent; 2])
            .same("_initialize, notes, sum")
            .same("__wasm_call_ctors, notes, sum");
    }
    let trial = bake("", &format!("{} {}", nested(""), entry("wizer.initialize", 3)));
    trial.baked(&[Whole; 3]).answers("notes", "13").answers("_initialize, __wasm_call_ctors, notes", "13");
}

#[test]
fn a_snapshot_that_fails_still_runs_the_entry_inside_it_once() {
    let fields = format!(
        r#"{LOG} {NOTES} (func $ctors (export "_initialize") (call $note (i32.const 1)))
        (func (export "wizer.initialize") (call $ctors) (call $log (i32.const 0)))"#
    );
    bake("-O3", &fields).baked(&[Nothing; 2]).same("wizer.initialize, notes").same("_initialize, notes");
}

#[test]
fn one_function_under_two_names_runs_once() {
    let fields =
        format!(r#"{NOTES} (func (export "_initialize") (export "__wasm_call_ctors") (call $note (i32.const 1)))"#);
    bake("", &fields).baked(&[Whole]).same("_initialize, notes").same("__wasm_call_ctors, notes");
}

#[test]
fn glue_names_the_minified_constructor_export() {
    let fields = format!("{NOTES} {} {}", entry("f", 1), entry("g", 2));
    let dir = tempfile::tempdir().unwrap();
    let flags = |glue: &str| {
        std::fs::write(dir.path().join("glue.js"), glue).unwrap();
        format!("-O3 --glue {}", dir.path().join("glue.js").display())
    };
    for glue in [
        r#"x.g();var ___wasm_call_ctors=wasmExports["f"];"#,
        "\u{feff}var ___wasm_call_ctors = () =>\r\n (___wasm_call_ctors = wasmExports['f'])(); x.g();",
        "a.init();Z.f();b._g=Z.g",
    ] {
        bake(&flags(glue), &fields).baked(&[Whole]).answers("notes", "1");
    }
    assert_refused(&flags("Z.f();Z.g()"), &fields, "one of f, g");
    assert_refused(&flags("Z.h()"), &fields, "no constructor export");
}

#[test]
fn a_command_that_comes_to_its_own_work_needs_no_advice() {
    let stop = |fields: &str| bake("", fields).report.entries[0].stop.clone().unwrap();
    let expected = stop(&command(""));
    assert!(expected.is_expected && expected.remedy.is_empty());
    let in_constructors = command("(func $__wasm_call_ctors (call $exit (i32.const 1)))");
    assert!(!stop(&in_constructors.replace("(call $ctors)", "(call $__wasm_call_ctors)")).is_expected);
}
