//! The words that start-up writes.

use super::check;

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

#[test]
fn the_heap_stays_if_a_live_object_may_point_into_it_and_loses_what_was_freed() {
    let text = check(
        r#"(data $bss.root (i32.const 1024) "\00\00\00\00")
        (data $bss._gm_ (i32.const 1040) "\00\00\00\00")
        (func $dlfree (param i32))
        (func (export "_initialize")
          (i32.store (i32.const 1024) (i32.const 9000))
          (i32.store (i32.const 9000) (i32.const 0x7470656b))
          (i32.store (i32.const 9020) (i32.const 19))
          (i32.store (i32.const 9024) (i32.const 0x656e6f67))
          (call $dlfree (i32.const 9024))
          (global.set $sp (i32.const 8000))
          (i32.store (i32.const 7990) (i32.const 0x656e6f67))
          (global.set $sp (i32.const 8192)))
        (func (export "check") (param i32) (call $show (i32.load (i32.load (i32.const 1024)))))"#,
    );
    assert!(text.contains("kept"), "{text}");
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
    for (address, allocator) in [(4, "dlfree"), (9000, "unknown")] {
        check(&format!(
            r#"(data $bss._gm_ (i32.const 1040) "\00\00\00\00")
            (func ${allocator} (param i32))
            (func (export "_initialize") (i32.store (i32.const {address}) (i32.const 77)) (call ${allocator} (i32.const 0)))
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
