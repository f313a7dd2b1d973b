//! Imports that the user lets start-up run past.

use super::*;
use Baked::*;

const REGISTERS: &str = r#"(import "env" "register_type" (func $register (param i32))) (import "env" "ask" (func $ask (result i32)))
    (memory (export "memory") 1) (global $g (mut i32) (i32.const 0)) WORK (func (export "g") (result i32) (global.get $g))
    (func (export "_initialize")
      (i32.store (i32.const 16) (call $work)) (call $register (i32.const 16))
      (i32.store (i32.const 16) (i32.const 0)) (memory.fill (i32.const 40) (i32.const 7) (i32.const 30))
      (call $register (global.get $g)) (global.set $g (call $work)) (i32.store8 (i32.const 41) (i32.const 1)) REST)"#;

#[test]
fn replayed_calls_see_the_memory_that_they_saw() {
    for fields in [REGISTERS.into(), REGISTERS.replace("REST", "(data.drop 0) REST") + r#"(data "x")"#] {
        let trial = bake("--strict --replay-import register_*", &fields.replace("REST", ""));
        trial.work_is_gone().same("_initialize, g");
        assert_eq!(trial.report.entries[0].replayed_calls, 2);
    }
}

#[test]
fn an_import_with_a_result_is_never_replayed() {
    let trial = bake("-O3 --replay-import env.*", &REGISTERS.replace("REST", "(global.set $g (call $ask))"));
    trial.baked(&[Part]).stops("env.ask").work_is_gone().same("_initialize, g");
}

#[test]
fn a_snapshot_replays_nothing() {
    let fields = REGISTERS.replace("REST", "").replace("_initialize", "wizer.initialize");
    bake("--replay-import *", &fields).baked(&[Nothing]).stops("use --init");
}

#[test]
fn a_preloaded_module_answers_at_build_time_only() {
    let dir = tempfile::tempdir().unwrap();
    let flags = |stubs: &str| {
        std::fs::write(dir.path().join("stubs.wat"), format!("(module {stubs})")).unwrap();
        format!("--preload env={}", dir.path().join("stubs.wat").display())
    };
    let fields = r#"(import "env" "ask" (func $ask (result i32))) (global $g (mut i32) (i32.const 0))
        (func (export "wizer.initialize") (global.set $g (call $ask)))
        (func (export "get") (result i32 i32) (global.get $g) (call $ask))"#;
    let trial = bake(&flags(r#"(func (export "ask") (result i32) (i32.const 77))"#), fields);
    assert_eq!(trial.answers("get", "77 1").report.frozen[0].import, "env.ask");
    bake(&flags(r#"(func (export "ask") (result i32) (unreachable))"#), fields).baked(&[Nothing]);
    assert_refused(&flags(r#"(func (export "ask"))"#), fields, "no function env.ask of type");
    assert_refused(&flags("(func"), fields, "stubs.wat");
}

/// A snapshot that makes WASI calls. Address 100 holds the name of a file.
fn wasi(calls: &str) -> String {
    let import = |name, params| {
        format!(r#"(import "wasi_snapshot_preview1" "{name}" (func ${name} (param {params}) (result i32)))"#)
    };
    let imports = [
        import("environ_get", "i32 i32"),
        import("clock_time_get", "i32 i64 i32"),
        import("random_get", "i32 i32"),
        import("path_open", "i32 i32 i32 i32 i32 i64 i64 i32 i32"),
        import("fd_read", "i32 i32 i32 i32"),
        import("fd_close", "i32"),
        import("fd_readdir", "i32 i32 i32 i64 i32"),
        import("fd_seek", "i32 i64 i32 i32"),
        import("not_in_wasi", "i32"),
    ];
    format!(
        r#"{} (memory (export "memory") 1) (data (i32.const 100) "a.txt") (data (i32.const 200) "\10\00\00\00\08\00\00\00")
        (func (export "wizer.initialize") {calls}) (func (export "peek") (result i32) (i32.load (i32.const 16)))"#,
        imports.concat()
    )
}

fn frozen(trial: &Trial) -> Vec<&str> {
    trial.report.frozen.iter().map(|frozen| &*frozen.what).collect()
}

fn word(text: &[u8; 4]) -> String {
    i32::from_le_bytes(*text).to_string()
}

#[test]
fn the_environment_holds_only_what_is_named() {
    let fields = wasi("(drop (call $environ_get (i32.const 0) (i32.const 16)))");
    bake("", &fields).baked(&[Nothing]).stops("--allow-wasi");
    assert_eq!(frozen(bake("--allow-wasi", &fields).answers("peek", "0")), ["an empty environment"]);
    let trial = bake("--allow-wasi --env K=vv", &fields);
    assert_eq!(frozen(trial.answers("peek", &word(b"K=vv"))), ["environment variable K"]);
    bake("-O3 --allow-wasi", &fields.replace("wizer.initialize", "_initialize")).baked(&[Nothing]).stops("--env");
}

#[test]
fn a_snapshot_that_fails_freezes_nothing_in_the_entries_before_it() {
    let earlier = r#"(func (export "_initialize") (drop (call $environ_get (i32.const 0) (i32.const 16))))"#;
    let trial = bake("-O3 --allow-wasi", &(wasi("(drop (call $not_in_wasi (i32.const 0)))") + earlier));
    assert!(frozen(trial.baked(&[Nothing, Nothing]).stops("--env").same("_initialize")).is_empty());
    assert!(trial.report.entries[1].stop.as_ref().unwrap().reason.contains("not_in_wasi"));
}

#[test]
fn the_clock_and_random_bytes_each_need_their_flag() {
    let clock = wasi("(drop (call $clock_time_get (i32.const 0) (i64.const 0) (i32.const 16)))");
    let random = wasi("(drop (call $random_get (i32.const 16) (i32.const 4)))");
    for (fields, flag, other) in
        [(clock, "--allow-clock", "--allow-random"), (random, "--allow-random", "--allow-clock")]
    {
        assert!(frozen(bake(&format!("--allow-wasi {other}"), &fields).baked(&[Nothing]).stops(flag)).is_empty());
        assert_eq!(frozen(bake(&format!("--allow-wasi {flag}"), &fields).baked(&[Whole])).len(), 1);
    }
}

#[test]
fn files_are_read_never_written_and_must_be_closed() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("a.txt"), "text").unwrap();
    let flags = format!("--allow-wasi --dir {}::/data", dir.path().display());
    let reads = |open_flags: u32, close: &str| {
        wasi(&format!(
            "(drop (call $path_open (i32.const 3) (i32.const 0) (i32.const 100) (i32.const 5) (i32.const {open_flags})
              (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 0)))
            (drop (call $fd_read (i32.load (i32.const 0)) (i32.const 200) (i32.const 1) (i32.const 4))) {close}"
        ))
    };
    let close = "(drop (call $fd_close (i32.load (i32.const 0))))";
    let trial = bake(&flags, &reads(0, close));
    assert_eq!(frozen(trial.answers("peek", &word(b"text"))), [format!("the file {}/a.txt", dir.path().display())]);
    bake(&flags, &reads(0, "")).baked(&[Nothing]).stops("an open file");
    const TRUNCATE: u32 = 8;
    bake(&flags, &reads(TRUNCATE, close)).baked(&[Nothing]).stops("path_open");
    assert_eq!(std::fs::read(dir.path().join("a.txt")).unwrap(), b"text");
    assert_refused(&format!("--allow-wasi --dir {}/none", dir.path().display()), &reads(0, close), "--dir");
}

#[test]
fn the_import_that_fills_wasm_bindgens_table_is_never_stubbed() {
    let dir = tempfile::tempdir().unwrap();
    let stubs = dir.path().join("stubs.wat");
    std::fs::write(&stubs, r#"(module (func (export "__wbindgen_init_externref_table")))"#).unwrap();
    let fields =
        r#"(import "wbg" "__wbindgen_init_externref_table" (func $fill)) (func (export "_initialize") (call $fill))"#;
    let trial = bake(&format!("-O3 --preload wbg={}", stubs.display()), fields);
    trial.stops("has to happen at run time").same("_initialize");
}

#[test]
fn a_path_does_not_lead_out_of_its_directory() {
    const NOT_FOUND: &str = "44";
    const NOT_PERMITTED: &str = "63";
    let dir = tempfile::tempdir().unwrap();
    let (inside, secret) = (dir.path().join("inside"), dir.path().join("secret"));
    std::fs::create_dir(&inside).unwrap();
    std::fs::write(&secret, "text").unwrap();
    let absolute = secret.display().to_string().replace('\\', "/");
    let mut cases =
        vec![("none", NOT_FOUND), ("../secret", NOT_PERMITTED), ("../none", NOT_PERMITTED), (&absolute, NOT_PERMITTED)];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&secret, inside.join("link")).unwrap();
        cases.push(("link", NOT_PERMITTED));
    }
    for (path, errno) in cases {
        let open = format!(
            "(i32.store (i32.const 16) (call $path_open (i32.const 3) (i32.const 1) (i32.const 300) (i32.const {})
              (i32.const 0) (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 0)))",
            path.len()
        );
        let fields = wasi(&open) + &format!(r#"(data (i32.const 300) "{path}")"#);
        bake(&format!("--allow-wasi --dir {}::/data", inside.display()), &fields).answers("peek", errno);
    }
}

#[test]
fn a_directory_is_listed_in_order_and_a_file_can_be_sought() {
    let dir = tempfile::tempdir().unwrap();
    for name in ["zzzz", "a.txt", "mmmm"] {
        std::fs::write(dir.path().join(name), "sometext").unwrap();
    }
    let flags = format!("--allow-wasi --dir {}::/data", dir.path().display());
    // After `.`, `..` and `a.txt`. A name follows a header of 24 bytes.
    let list = "(drop (call $fd_readdir (i32.const 3) (i32.const 400) (i32.const 99) (i64.const 3) (i32.const 0)))
        (i32.store (i32.const 16) (i32.load (i32.const 424)))";
    bake(&flags, &wasi(list)).answers("peek", &word(b"mmmm"));
    let read_end = "(drop (call $path_open (i32.const 3) (i32.const 0) (i32.const 100) (i32.const 5) (i32.const 0)
          (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 0)))
        (drop (call $fd_seek (i32.load (i32.const 0)) (i64.const -4) (i32.const 2) (i32.const 8)))
        (drop (call $fd_read (i32.load (i32.const 0)) (i32.const 200) (i32.const 1) (i32.const 4)))
        (drop (call $fd_close (i32.load (i32.const 0))))";
    bake(&flags, &wasi(read_end)).answers("peek", &word(b"text"));
}

#[test]
fn the_advice_names_every_flag_that_a_call_needs() {
    for (call, flags) in [
        ("$environ_get (i32.const 0) (i32.const 16)", "--allow-wasi --env NAME=VALUE"),
        ("$clock_time_get (i32.const 0) (i64.const 0) (i32.const 16)", "--allow-wasi --allow-clock"),
        ("$random_get (i32.const 16) (i32.const 4)", "--allow-wasi --allow-random"),
    ] {
        let fields = wasi(&format!("(drop (call {call}))")).replace("wizer.initialize", "_initialize");
        bake("", &fields).stops(flags);
        bake(&format!("--strict {flags}"), &fields).baked(&[Whole]);
    }
}
