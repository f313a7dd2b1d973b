//! What a snapshot holds, and what it must leave to the host.

use super::*;
use Baked::*;

const PEEK: &str = r#"(func (export "peek") (param i32) (result i32) (i32.load (local.get 0)))"#;

#[test]
fn memories_keep_their_contents_and_grown_size() {
    let fields = format!(
        r#"(memory (export "memory") 1 400) (memory $wide i64 1) (data (i32.const 8) "old bytes") WORK {PEEK}
        (func (export "_initialize")
          (i64.store (i32.const 8) (i64.const 0))
          (i32.store (i32.const 0) (memory.grow (i32.const 400)))
          (i32.store (i32.const 4) (memory.grow (i32.const 2)))
          (i32.store $wide (i64.const 9) (call $work)))
        (func (export "wide") (result i32 i32) (i32.load $wide (i64.const 9)) (memory.grow (i32.const 397)))"#
    );
    bake("", &fields).baked(&[Whole]).same("_initialize, wide, wide");
}

#[test]
fn a_write_far_into_a_large_memory_is_baked() {
    let entry = r#"(func (export "_initialize") (i32.store (i32.const 19000000) (call $work)))"#;
    bake("", &format!("(memory 300) WORK {PEEK} {entry}")).baked(&[Whole]).same("_initialize, peek 19000000");
}

#[test]
fn scattered_bytes_take_no_more_segments_than_allowed() {
    let fields = r#"(memory (export "memory") 1) (func (export "wizer.initialize") (local $at i32)
        (loop $l (i32.store8 (local.get $at) (i32.const 1))
          (br_if $l (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 100))) (i32.const 60000)))))"#;
    let trial = bake("--max-segments 7", fields);
    assert_eq!(testsuite::text(&trial.same("wizer.initialize").output).matches("(data ").count(), 7);
}

#[test]
fn tables_references_and_dropped_segments_are_baked() {
    let fields = r#"(memory 1) (table $t 4 funcref) (global $hook (mut funcref) (ref.null func)) (data $d "ab") (data $kept "cd")
        (elem (i32.const 0) $one $one $one) (elem $e func $two $three) (elem $active (i32.const 3) $two)
        (func $one (result i32) (i32.const 1)) (func $two (result i32) (i32.const 2)) (func $three (result i32) (i32.const 3))
        (func (export "_initialize")
          (drop (table.grow $t (table.get $t (i32.const 0)) (i32.const 3)))
          (table.init $t $e (i32.const 0) (i32.const 0) (i32.const 2))
          (table.copy (i32.const 5) (i32.const 1) (i32.const 1))
          (table.fill $t (i32.const 2) (ref.null func) (i32.const 1))
          (i32.store (i32.const 0) (call_indirect (result i32) (i32.const 5)))
          (global.set $hook (ref.func $three)) (elem.drop $e) (data.drop $d))
        (func (export "slot") (param i32) (result i32) (call_indirect (result i32) (local.get 0)))
        (func (export "hook") (result i32) (table.set $t (i32.const 2) (global.get $hook)) (i32.load (i32.const 0)))
        (func (export "e") (table.init $t $e (i32.const 0) (i32.const 0) (i32.const 1)))
        (func (export "active") (table.init $t $active (i32.const 0) (i32.const 0) (i32.const 1)))
        (func (export "d") (memory.init $d (i32.const 0) (i32.const 0) (i32.const 1)))
        (func (export "kept") (memory.init $kept (i32.const 0) (i32.const 0) (i32.const 1)))"#;
    let script =
        "_initialize, slot 0, slot 1, slot 2, slot 3, slot 4, slot 5, slot 6, slot 7, hook, slot 2, e, active, d, kept";
    bake("--strict", fields).same(script);
}

#[test]
fn a_global_that_the_host_can_set_is_not_read_and_is_still_overwritten() {
    let ways = [
        (r#"(export "g" (global $g))"#, "g=41"),
        (r#"(func (export "set") (param i32) (global.set $g (local.get 0)))"#, "set 41"),
        (
            r#"(func $put (param i32) (local i32) (local.set 1 (i32.add (local.get 0) (i32.const 1))) (global.set $g (local.get 1)))
            (func (export "set") (param i32) (call $put (local.get 0)))"#,
            "set 41",
        ),
    ];
    for (way, step) in ways {
        let with = |value: &str| {
            format!(
                r#"(global $g (mut i32) (i32.const 0)) WORK {way} (func (export "get") (result i32) (global.get $g))
                (func (export "_initialize") (global.set $g {value}) (global.set $g (i32.add (global.get $g) (call $work))))"#
            )
        };
        let script = format!("{step}, _initialize, get");
        bake("-O3", &with("(global.get $g)")).stops("the host can set").same(&script);
        bake("", &with("(i32.const 1)")).baked(&[Whole]).same(&script);
    }
}

/// A module as a linker lays it out, whose entry runs `body`.
fn laid_out(items: &str, body: &str) -> String {
    format!(
        r#"(memory (export "memory") 1) (global $__stack_pointer (mut i32) (i32.const 8192)) (data (i32.const 1024) "x")
        WORK {PEEK} {items} (func (export "_initialize") (i32.store (i32.const 1100) (call $work)) {body})"#
    )
}

#[test]
fn bytes_that_the_host_can_set_are_not_read() {
    let variable = r#"(global (export "config") i32 (i32.const 2000))"#;
    let heap_base = r#"(global (export "__heap_base") i32 (i32.const 8192))"#;
    for (items, address, reason) in [
        ("", 16, "outside the module's data"),
        ("", 30000, "outside the module's data"),
        (heap_base, 8192, "outside the module's data"),
        (variable, 2000, "the exported variable config"),
        (variable, 2400, "the exported variable config"),
    ] {
        for copy in [
            format!("(i32.store (i32.const 1104) (i32.load (i32.const {address})))"),
            format!("(v128.store (i32.const 1104) (v128.load (i32.const {address})))"),
            format!("(memory.copy (i32.const 1104) (i32.const {address}) (i32.const 4))"),
        ] {
            let script = format!("memory {address} 41, _initialize, peek 1104");
            bake("-O3", &laid_out(items, &copy)).stops(reason).same(&script);
            bake("--snapshot _initialize", &laid_out(items, &copy)).baked(&[Whole]);
        }
    }
}

#[test]
fn zeroed_data_and_the_modules_own_heap_may_be_read() {
    for address in [4000, 8192] {
        let body = format!("(i32.store (i32.const 1104) (i32.load (i32.const {address})))");
        bake("", &laid_out("", &body)).baked(&[Whole]).same("_initialize");
    }
}

#[test]
fn an_exported_variable_is_still_overwritten() {
    let body = "(i32.store (i32.const 2000) (i32.const 0)) (i32.store (i32.const 1104) (i32.load (i32.const 2000)))";
    let trial = bake("", &laid_out(r#"(global (export "config") i32 (i32.const 2000))"#, body));
    trial.baked(&[Whole]).work_is_gone().same("memory 2000 41, memory 2004 42, _initialize, peek 2000");
}

#[test]
fn the_stack_pointer_may_be_read_although_it_is_exported() {
    let fields = r#"(global $sp (export "__stack_pointer") (mut i32) (i32.const 512)) (memory (export "memory") 1) WORK
        (func (export "_initialize") (i32.store (global.get $sp) (call $work)))"#;
    bake("", fields).baked(&[Whole]).same("_initialize");
}

#[test]
fn the_host_has_a_turn_between_entries_unless_they_make_one_snapshot() {
    let fields = r#"(global $g (export "g") (mut i32) (i32.const 0)) WORK (func $start (global.set $g (call $work))) (start $start)
        (func (export "next") (global.set $g (i32.add (global.get $g) (i32.const 1))))
        (func (export "get") (result i32) (global.get $g))"#;
    bake("-O3 --init next", fields).baked(&[Whole, Nothing]).same("get").same("g=5, next, get");
    bake("--snapshot next", fields).baked(&[Whole, Whole]).same("next, get");
}

fn imported(body: &str) -> String {
    format!(
        r#"(import "env" "memory" (memory 1)) (data (i32.const 32) "\01\00\00\00") WORK {PEEK}
        (func (export "_initialize") (i32.store (i32.const 0) (i32.const 0)) (i32.store16 (i32.const 8) (call $work)) {body})"#
    )
}

#[test]
fn of_an_imported_memory_only_what_the_module_wrote_is_known() {
    for body in [
        "(i32.store (i32.const 16) (i32.add (i32.load (i32.const 32)) (i32.load16_u (i32.const 8))))",
        "(memory.fill (i32.const 40) (i32.const 0) (i32.const 16)) (v128.store (i32.const 12) (v128.load (i32.const 40)))",
        "(memory.copy (i32.const 20) (i32.const 32) (i32.const 4))",
    ] {
        bake("--strict", &imported(body)).same("_initialize");
    }
    for (body, reason) in [
        ("(i32.store (i32.const 16) (i32.load (i32.const 8)))", "at 0xa, which the module has not written"),
        ("(v128.store (i32.const 48) (v128.load (i32.const 0)))", "has not written"),
        ("(memory.copy (i32.const 20) (i32.const 32) (i32.const 5))", "at 0x24"),
        ("(i32.store (i32.const 16) (memory.size))", "size of the imported memory"),
        ("(i32.store (i32.const 70000) (i32.const 1))", "size of the imported memory"),
    ] {
        bake("", &imported(body)).baked(&[Part]).stops(reason).same("_initialize");
    }
}

#[test]
fn a_promise_of_zeros_makes_an_imported_memory_known() {
    let fields = imported("(i32.store (i32.const 100) (i32.add (i32.load (i32.const 40)) (i32.const 3)))");
    bake("--zero-filled-memory", &fields).baked(&[Whole]).answers("peek 100", "3");
}

#[test]
fn a_memory_whose_data_the_host_places_is_not_touched() {
    let fields = r#"(import "env" "base" (global $base i32)) (memory (export "memory") 1) (data (global.get $base) "x")
        (func (export "_initialize") (i32.store (i32.const 0) (i32.load (i32.const 256))))"#;
    bake("-O3", fields).baked(&[Nothing]).same("_initialize");
}

#[test]
fn two_imported_memories_may_be_one() {
    let fields = r#"(import "env" "a" (memory $a 1)) (import "env" "b" (memory $b 1))
        (func (export "_initialize") (i32.store $a (i32.const 0) (i32.const 1)) (i32.store $b (i32.const 0) (i32.const 2)))"#;
    bake("-O3", fields).baked(&[Nothing]);
}
