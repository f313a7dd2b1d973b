//! Memory that never changes, once-guards and pure calls.

use super::check;

/// The word at 1024 starts at 1, and `$rarely` runs only once `statement` has changed it.
fn flag(rarely: &str, statement: &str) -> String {
    check(&format!(
        r#"(data $data.record (i32.const 1024) "\01\00\00\00\00\00\00\00")
        (data $data.cell (i32.const 1040) "\00\00\00\00")
        (elem (i32.const 100) $increment)
        (func ${rarely} (call $show (i32.const -1)))
        (func $increment (param i32) (i32.store (local.get 0) (i32.add (i32.load (local.get 0)) (i32.const 1))))
        (func $identity (param i32) (result i32) (call $show (local.get 0)) (local.get 0))
        (func $pass_back (param i32 i32) (result i32) (select (local.get 0) (local.get 1) (local.get 1)))
        (func $increment_held (param i32) (call $increment (i32.load offset=4 (local.get 0))))
        (func $show_held (param i32) (call $show (i32.load (i32.load offset=4 (local.get 0)))))
        (func (export "check") (param $round i32) (local $frame i32)
          (global.set $sp (local.tee $frame (i32.sub (global.get $sp) (i32.const 32))))
          (if (i32.ne (i32.load (i32.const 1024)) (i32.const 1)) (then (call ${rarely})))
          (call $show (i32.const 7))
          {statement}
          (global.set $sp (i32.add (local.get $frame) (i32.const 32))))
        (func (export "other") (result i32) (i32.const 100))"#
    ))
}

const SPILL: &str = "(i32.store offset=4 (local.get $frame) (i32.const 1024))";
const COPY: &str = "(i64.store offset=16 (local.get $frame) (i64.load (local.get $frame)))";

#[test]
fn a_word_that_no_store_reaches_is_constant() {
    flag("gone", "");
    flag("gone", "(call $increment (i32.const 1028))");
    flag("gone", &format!("{SPILL} {COPY} (call $show_held (i32.add (local.get $frame) (i32.const 16)))"));
}

#[test]
fn a_word_is_not_constant_if_its_address_is_written_through_or_escapes() {
    for statement in [
        "(call $increment (i32.const 1024))",
        "(call $increment (i32.sub (i32.const 1028) (i32.const 4)))",
        "(call $increment (i32.add (i32.const 1028) (i32.mul (local.get $round) (i32.const -4))))",
        "(call $increment (call $pass_back (i32.const 1024) (i32.add (local.get $round) (i32.const 1))))",
        "(memory.fill (i32.const 1024) (i32.const 9) (local.get $round))",
        "(call $bump (i32.const 1024))",
        "(call_indirect (param i32) (i32.const 1024) (i32.add (i32.const 100) (i32.shr_u (local.get $round) (i32.const 8))))",
        "(i32.store (i32.const 1040) (i32.const 1024)) (call $show (i32.const 0)) (call $increment (i32.load (i32.const 1040)))",
        &format!("{SPILL} (call $increment_held (local.get $frame))"),
        &format!("{SPILL} {COPY} (call $increment_held (i32.add (local.get $frame) (i32.const 16)))"),
        &format!(
            "{SPILL} (i32.store (i32.const 1040) (local.get $frame)) (call $increment_held (i32.load (i32.const 1040)))"
        ),
    ] {
        assert!(flag("rarely", statement).contains("$rarely"), "{statement}");
    }
}

fn once(initializer: &str, after: &str) {
    check(&format!(
        r#"(data $bss.cell (i32.const 1024) "\00\00\00\00\00\00\00\00")
        (func ${initializer} (param i32)
          (i32.store offset=4 (local.get 0) (i32.add (i32.load offset=4 (local.get 0)) (i32.const 5)))
          (i32.store8 (local.get 0) (i32.const 3)))
        (func $get (result i32)
          (if (i32.ne (i32.load8_u (i32.const 1024)) (i32.const 3)) (then (call ${initializer} (i32.const 1024))))
          (i32.load (i32.const 1028)))
        (func (export "_initialize") (drop (call $get)))
        (func (export "check") (param i32) (call $show (call $get)) {after})"#
    ));
}

#[test]
fn a_finished_guard_frees_its_initializer_unless_it_is_reset() {
    once("gone", "");
    once("initializer", "(if (local.get 0) (then (i32.store8 (i32.const 1024) (i32.const 0))))");
}

#[test]
fn a_call_that_uses_only_constants_and_its_own_frame_is_replaced() {
    let text = check(
        r#"(data $rodata.text (i32.const 1024) "gone\00")
        (data $data.counter (i32.const 1040) "\00\00\00\00")
        (func $gone (param $text i32) (result i32) (local $sum i32)
          (i32.store (local.tee $sum (i32.sub (global.get $sp) (i32.const 16))) (i32.const 0))
          (loop
            (i32.store (local.get $sum) (i32.add (i32.load (local.get $sum)) (i32.load8_u (local.get $text))))
            (br_if 0 (i32.load8_u (local.tee $text (i32.add (local.get $text) (i32.const 1))))))
          (i32.load (local.get $sum)))
        (func $counts (result i32)
          (i32.store (i32.const 1040) (i32.add (i32.load (i32.const 1040)) (i32.const 1)))
          (i32.load (i32.const 1040)))
        (func $depth (result i32) (i32.shr_u (global.get $sp) (i32.const 4)))
        (func (export "check") (param i32)
          (call $show (call $gone (i32.const 1024))) (call $show (call $counts)) (call $show (call $depth)))"#,
    );
    assert!(text.contains("i32.const 425"), "{text}");
}
