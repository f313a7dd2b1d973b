use crate::*;

/// A reactor whose `_initialize` the last core instance calls, after whatever `between` does.
fn component(between: &str) -> String {
    format!(
        r#"(component
            (core module $main
                (memory (export "memory") 1)
                (func $unused)
                (func (export "_initialize")
                    (i32.store (i32.const 8) (i32.mul (i32.load (i32.const 8)) (i32.const 7))))
                (func (export "get") (result i32) (i32.load (i32.const 8)))
                (data (i32.const 8) "\06"))
            (core instance $main (instantiate $main))
            {between}
            (core module $starter (import "main" "_initialize" (func)) (start 0))
            (core instance (instantiate $starter (with "main" (instance $main))))
            (func (export "get") (result u32) (canon lift (core func $main "get"))))"#
    )
}

fn is_baked(component: &str) -> bool {
    let folder = Folder::new();
    folder.write("in.wat", component);
    let ran = folder.ok("in.wat -S -g -O3");
    let is_reported = ran.stderr.contains("_initialize is not baked");
    let text = ran.text();
    assert_eq!(is_reported, text.contains("i32.store"));
    assert!(text.starts_with("(component") && !text.contains("$unused"), "{text}");
    !text.contains("i32.store")
}

#[test]
fn initialize_is_baked_where_instantiation_calls_it_first() {
    assert!(is_baked(&component("")));
    assert!(is_baked(&format!("(component {})", component(""))));
}

#[test]
fn initialize_stays_if_anything_can_tell() {
    let instance = |module: &str| {
        format!(r#"(core module $m {module}) (core instance (instantiate $m (with "main" (instance $main))))"#)
    };
    for between in [
        &instance(r#"(import "main" "memory" (memory 1)) (data (i32.const 8) "\01")"#),
        &instance(r#"(import "main" "get" (func (result i32))) (func (drop (call 0))) (start 1)"#),
        &instance(r#"(import "main" "_initialize" (func)) (start 0)"#),
        "(core instance (instantiate $main))",
        r#"(export "module" (core module $main))"#,
        r#"(func (export "again") (canon lift (core func $main "_initialize")))"#,
    ] {
        assert!(!is_baked(&component(between)), "{between}");
    }
    assert!(!is_baked(&component("").replace("(start 0)", "")));
}

#[test]
fn entries_cannot_be_named() {
    let folder = Folder::new();
    folder.write("in.wat", component(""));
    folder.fails("in.wat --init _initialize -o out.wasm", "component");
}

#[test]
fn a_symbol_map_covers_every_module() {
    let folder = Folder::new();
    folder.write("in.wat", component(r#"(core module (func $second::helper (export "f")))"#));
    folder.ok("in.wat -o out.wasm --symbol-map");
    assert!(folder.ok("why out.wasm second::helper").text().contains("export f"));
}

/// Adds an init function that doubles the word, and whose export other definitions come after.
fn with_init_function(between: &str) -> String {
    let core = r#"(func (export "setup") (i32.store (i32.const 8) (i32.shl (i32.load (i32.const 8)) (i32.const 1))))"#;
    let lifted = r#"(func $setup (canon lift (core func $main "setup"))) (export "wizer-initialize" (func $setup))
        (func (export "get")"#;
    component(between)
        .replace("(func $unused)", core)
        .replace(r#"(func (export "get") (result u32)"#, &format!("{lifted} (result u32)"))
}

#[test]
fn an_init_function_is_a_snapshot_after_initialize() {
    let folder = Folder::new();
    folder.write("in.wat", with_init_function(""));
    for (flags, is_kept) in [("", true), ("--keep-init-func=false", false), ("--snapshot wizer-initialize", true)] {
        let text = folder.ok(format!("in.wat -S {flags}").trim_end()).text();
        // 6 * 7 * 2 is `T`.
        assert!(text.contains(r#""T""#) && !text.contains("i32.store"), "{text}");
        assert_eq!(text.contains("wizer-initialize"), is_kept, "{text}");
    }
}

#[test]
fn an_init_function_stays_if_instantiation_touches_its_module_or_it_stops() {
    let touches = r#"(core module $m (import "main" "get" (func (result i32))) (func (drop (call 0))) (start 1))
        (core instance (instantiate $m (with "main" (instance $main))))"#;
    let traps = with_init_function("").replace(r#"(export "setup")"#, r#"(export "setup") (unreachable)"#);
    for (text, cause) in [(with_init_function(touches), "cannot be baked"), (traps, "traps")] {
        let folder = Folder::new();
        folder.write("in.wat", text);
        assert!(folder.ok("in.wat -o out.wasm").stderr.contains(cause));
        folder.fails("in.wat --drop-init-func -o out.wasm", cause);
    }
}
