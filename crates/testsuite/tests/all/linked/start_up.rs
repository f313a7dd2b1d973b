//! The words that start-up writes.

use super::linker::link;
use super::{check, linked, optimized};
use wasm_preexec::{Options, PreexecOptions, optimize};

/// Start-up stores `disguised`, and only `revealed`, which undoes that, leads to the text at 1056.
fn disguise(disguised: &str, revealed: &str) {
    let (disguised, revealed) =
        (disguised.replace("P", "(local.get 0)"), revealed.replace("W", "(i32.load (local.get 0))"));
    check(&format!(
        r#"(data $data.cell (i32.const 1024) "\10\04\00\00\00\00\00\00")
        (data $rodata.overwritten (i32.const 1040) "gone")
        (data $rodata.text (i32.const 1056) "kept")
        (data $rodata.other (i32.const 1072) "base")
        (func $hide (param i32) (result i32) {disguised})
        (func $reveal (param i32) (result i32) {revealed})
        (func (export "_initialize") (i32.store (i32.const 1024) (call $hide (i32.const 1056))))
        (func (export "check") (param i32)
          (call $show (i32.load (call $reveal (i32.add (i32.const 1024) (i32.shr_u (local.get 0) (i32.const 8)))))))"#
    ));
}

#[test]
fn a_stored_address_keeps_its_target_in_any_disguise() {
    disguise("P", "W");
    disguise("(block (result i32) (br_if 0 (select P (i32.const 0) P) P))", "W");
    disguise("(i32.or P (i32.const 1))", "(i32.and W (i32.const -2))");
    disguise("(i32.sub P (i32.const 500))", "(i32.add W (i32.const 500))");
    disguise("(i32.sub P (i32.const 1072))", "(i32.add W (i32.const 1072))");
    disguise("(i32.xor P (i32.const 0x5555))", "(i32.xor W (i32.const 0x5555))");
    disguise("(i32.shl P (i32.const 16))", "(i32.shr_u W (i32.const 16))");
    disguise("(i32.shr_u P (i32.const 4))", "(i32.shl W (i32.const 4))");
    disguise("(i32.reinterpret_f32 (f32.convert_i32_u P))", "(i32.trunc_f32_u (f32.reinterpret_i32 W))");
    disguise("(i32.wrap_i64 (i64.shr_u (i64.shl (i64.extend_i32_u P) (i64.const 32)) (i64.const 32)))", "W");
    disguise(
        "(i32.store (i32.const 3001) P) (memory.copy (i32.const 3010) (i32.const 3001) (i32.const 4)) (i32.load (i32.const 3010))",
        "W",
    );
}

#[test]
fn a_number_that_only_looks_like_a_slot_keeps_nothing() {
    check(
        r#"(elem (i32.const 100) $stored $gone)
        (func $stored (call $show (i32.const 1)))
        (func $gone (call $show (i32.const 2)))
        (data $bss.cells (i32.const 1024) "\00\00\00\00\00\00\00\00")
        (func (export "_initialize")
          (drop (i32.const 101))
          (i32.store8 (i32.const 1024) (i32.const 100))
          (i32.store (i32.const 1028) (i32.add (i32.const 50) (i32.const 51))))
        (func (export "check") (param i32)
          (call $bump (i32.const 1028))
          (call_indirect (i32.load8_u (i32.const 1024))))"#,
    );
}

/// `$lay_out` leaves a heap as dlmalloc would: blocks at 9008 and 9064, a free chunk between them, and the top.
pub const HEAP: &str = r#"(data $bss._gm_ (i32.const 2000) "\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00")
    (func $lay_out
      (i32.store (i32.const 2000) (i32.const 9000)) (i32.store (i32.const 2004) (i32.const 192))
      (i32.store (i32.const 2012) (i32.const 9080)) (i32.store (i32.const 2016) (i32.const 72))
      (i32.store (i32.const 2020) (i32.const 9016))
      (i32.store (i32.const 9004) (i32.const 19))
      (i32.store (i32.const 9020) (i32.const 41)) (i32.store (i32.const 9056) (i32.const 40))
      (i32.store (i32.const 9060) (i32.const 26))
      (i32.store (i32.const 9084) (i32.const 73)) (i32.store (i32.const 9156) (i32.const 40)))"#;
const GONE: &str = "(i32.const 0x656e6f67)";
const KEPT: &str = "(i32.const 0x7470656b)";

/// Start-up runs `work`, and leaves `pointer` in a variable. The host sees the word that it points at.
fn with_pointer(pointer: u32, work: &str) -> String {
    check(&format!(
        r#"(data $bss.root (i32.const 1024) "\00\00\00\00") {HEAP} (func $dlfree (param i32))
        (func (export "_initialize") (call $lay_out) (i32.store (i32.const 1024) (i32.const {pointer})) {work})
        (func (export "check") (param i32) (call $show (i32.load (i32.load (i32.const 1024)))))"#
    ))
}

#[test]
fn the_heap_stays_if_a_live_object_may_point_into_it_and_loses_what_is_free() {
    let work = format!(
        "(i32.store (i32.const 9008) {KEPT}) (i32.store (i32.const 9040) {GONE}) (i32.store (i32.const 9100) {GONE})
        (global.set $sp (i32.const 8000)) (i32.store (i32.const 7990) {GONE}) (global.set $sp (i32.const 8192))"
    );
    assert!(with_pointer(9008, &work).contains("kept"));
}

#[test]
fn nothing_is_cleared_for_a_name_or_in_a_heap_that_is_not_dlmallocs() {
    let named = format!("(i32.store (i32.const 9008) {KEPT}) (call $dlfree (i32.const 9008))");
    assert!(with_pointer(9008, &named).contains("kept"));
    let other_allocator = format!("(i32.store (i32.const 9040) {KEPT}) (i32.store (i32.const 9056) (i32.const 0))");
    assert!(with_pointer(9040, &other_allocator).contains("kept"));
}

const SPIN: &str = "(loop (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 900))))";

#[test]
fn a_leaf_keeps_any_amount_below_the_stack_pointer() {
    // The fill does not pay, so that by default the leaf is cut before it.
    for fill in ["", "(memory.fill (i32.const 20000) (i32.const 1) (i32.const 9000))"] {
        check(&format!(
            r#"(data $bss.result (i32.const 1024) "\00\00\00\00")
            (func $leaf (local $n i32) (local $array i32)
              (i32.store (local.tee $array (i32.sub (global.get $sp) (i32.const 800))) (i32.const 77))
              {SPIN} {fill}
              (i32.store (i32.const 1024) (i32.load (local.get $array))))
            (func (export "_initialize")
              (global.set $sp (i32.const 4096)) (global.set $sp (i32.const 8192)) (call $leaf))
            (func (export "check") (param i32) (call $show (i32.load (i32.const 1024))))"#
        ));
    }
}

#[test]
fn the_upper_half_of_an_address_keeps_its_target() {
    for half in [
        "(i32.and (i32.add (local.get $pool) (i32.const 0xFFFF)) (i32.const -65536))",
        "(i32.store (i32.const 3000) (i32.add (local.get $pool) (i32.const 0xFFFF)))
        (i32.shl (i32.load16_u (i32.const 3002)) (i32.const 16))",
    ] {
        let input = link(&format!(
            r#"(module (import "host" "show" (func $show (param i32))) (memory (export "memory") 2)
            (global $sp (mut i32) (i32.const 8192))
            (data $bss.base (i32.const 1024) "\00\00\00\00") (data $data.pool (i32.const 65528) "12345678kept")
            (func (export "_initialize") (local $pool i32)
              (local.set $pool (i32.const 65528)) (i32.const 1024) {half} (i32.store))
            (func (export "check") (param i32) (call $show (i32.load (i32.load (i32.const 1024))))))"#
        ));
        optimized(&input);
    }
}

#[test]
fn a_slot_that_is_masked_or_translated_keeps_its_function() {
    for (hidden, revealed) in [
        ("(i32.and (local.get $slot) (i32.const 7))", "(i32.add W (i32.mul (i32.const 48) (i32.const 2)))"),
        ("(i32.load8_u offset=8000 (local.get $slot))", "(i32.add W (i32.const 50))"),
    ] {
        let revealed = revealed.replace("W", "(i32.load (i32.const 1024))");
        check(&format!(
            r#"(elem (i32.const 100) $hidden) (func $hidden (call $show (i32.const 1)))
            (data $bss.cell (i32.const 1024) "\00\00\00\00")
            (func (export "_initialize") (local $slot i32)
              (local.set $slot (i32.const 100)) (i32.store8 (i32.const 8100) (i32.const 50))
              (i32.store (i32.const 1024) {hidden}))
            (func (export "check") (param i32) (call_indirect {revealed}))"#
        ));
    }
}

#[test]
fn an_address_that_an_entry_returns_keeps_its_target() {
    let input =
        linked(r#"(data $rodata.text (i32.const 1024) "kept") (func (export "init") (result i32) (i32.const 1024))"#);
    let preexec = PreexecOptions { init: vec!["init".into()], strict: true, ..PreexecOptions::default() };
    let output = optimize(&input, &Options { preexec, ..Options::default() }).unwrap();
    assert!(testsuite::text(&output.bytes).contains("kept"));
}

#[test]
fn a_local_at_a_cut_keeps_its_target() {
    check(
        r#"(data $rodata.text (i32.const 1024) "kept")
        (func (export "_initialize") (local $text i32) (local $count i32)
          (local.set $text (i32.const 1024))
          (loop (br_if 0 (i32.lt_u (local.tee $count (i32.add (local.get $count) (i32.const 1))) (i32.const 900))))
          (call $show (local.get $count))
          (call $show (i32.load (local.get $text))))
        (func (export "check") (param i32))"#,
    );
}

#[test]
fn what_start_up_writes_at_a_fixed_address_stays() {
    for (address, heap) in [(4, "(call $lay_out)"), (20000, "(call $lay_out)"), (9008, "")] {
        check(&format!(
            r#"{HEAP} (func (export "_initialize") (i32.store (i32.const {address}) (i32.const 77)) {heap})
            (func (export "check") (param i32) (call $show (i32.load (i32.const {address}))))"#
        ));
    }
}

#[test]
fn a_function_that_start_up_adds_to_the_table_stays() {
    check(
        r#"(elem (i32.const 100) $linked)
        (func $linked (call $show (i32.const 1)))
        (func $added (export "added") (call $show (i32.const 2)))
        (func (export "_initialize") (drop (i32.const 100)) (table.set (i32.const 5) (ref.func $added)))
        (func (export "check") (param i32) (call_indirect (i32.const 5)))"#,
    );
}

/// Start-up gets the blocks of [`HEAP`] from the allocator, writes to both, and leaves `kept` in a variable.
fn with_blocks(kept: &str, revealed: &str) -> String {
    check(&format!(
        r#"(data $bss.root (i32.const 1024) "\00\00\00\00") {HEAP}
        (func $dlmalloc (param i32) (result i32) (drop (i32.load (i32.const 2000))) (local.get 0))
        (func (export "_initialize") (local $first i32) (local $second i32)
          (call $lay_out)
          (i32.store (local.tee $first (call $dlmalloc (i32.const 9008))) {GONE})
          (i32.store (local.tee $second (call $dlmalloc (i32.const 9064))) {KEPT})
          (i32.store (i32.const 1024) {kept}))
        (func (export "check") (param i32)
          (call $bump (i32.const 1027))
          (call $show (i32.load {})))"#,
        revealed.replace("W", "(i32.and (i32.load (i32.const 1024)) (i32.const 0xFFFFFF))")
    ))
}

#[test]
fn a_block_that_nothing_reaches_goes_and_one_that_is_reached_in_disguise_stays() {
    for (kept, revealed) in [
        ("(local.get $second)", "W"),
        ("(i32.const 9064)", "W"),
        ("(i32.add (local.get $second) (i32.const 5000))", "(i32.sub W (i32.const 5000))"),
        ("(i32.xor (local.get $second) (i32.const 0x5555))", "(i32.xor W (i32.const 0x5555))"),
        ("(i32.shr_u (local.get $second) (i32.const 3))", "(i32.shl W (i32.const 3))"),
    ] {
        assert!(with_blocks(kept, revealed).contains("kept"));
    }
}

#[test]
fn what_an_exported_constant_points_to_is_the_hosts_to_set() {
    let input = linked(
        r#"(data $rodata.address (i32.const 1024) "\10\04\00\00") (data $data.setting (i32.const 1040) "\01\00\00\00")
        (global (export "address") i32 (i32.const 1024))
        (func (export "_initialize") (i32.store (i32.const 1040) (i32.add (i32.load (i32.const 1040)) (i32.const 1))))"#,
    );
    let report = optimize(&input, &Options::default()).unwrap().report.preexec;
    assert!(report.entries[0].stop.as_ref().unwrap().reason.contains("exported variable address"));
}

#[test]
fn a_new_block_holds_nothing_of_an_earlier_one_and_its_neighbour_is_left_alone() {
    let text = check(&format!(
        r#"(data $bss.root (i32.const 1024) "\00\00\00\00") {HEAP}
        (func $dlmalloc (param i32) (result i32) (drop (i32.load (i32.const 2000))) (i32.const 9008))
        (func (export "_initialize")
          (call $lay_out)
          (i32.store (i32.const 9012) {GONE})
          (i32.store (i32.const 9064) {KEPT})
          (i32.store (i32.const 1024) (call $dlmalloc (i32.const 100))))
        (func (export "check") (param i32)
          (call $bump (i32.load (i32.const 1024)))
          (call $show (i32.load (i32.const 9064))))"#
    ));
    assert!(text.contains("kept"));
}
