//! What following every pointer removes, and what it has to leave.

use super::check;

/// `$check` has a frame, `$zero` is a zero that no analysis knows, and slots 100 and 101 hold `$first` and `$second`.
fn program(second: &str, data: &str, statements: &str) -> String {
    check(&format!(
        r#"(elem (i32.const 100) $first ${second})
        (func $first (call $show (i32.const 1)))
        (func ${second} (call $show (i32.const 2)))
        {data}
        (func $check (export "check") (param $round i32) (local $frame i32) (local $zero i32)
          (global.set $sp (local.tee $frame (i32.sub (global.get $sp) (i32.const 32))))
          (local.set $zero (i32.shr_u (local.get $round) (i32.const 8)))
          {statements}
          (global.set $sp (i32.add (local.get $frame) (i32.const 32))))"#
    ))
}

/// A table of both functions at 1024, and a pointer to it at 1040.
const METHODS: &str = r#"(data $rodata.methods (i32.const 1024) "\64\00\00\00\65\00\00\00")
    (data $data.object (i32.const 1040) "\00\04\00\00\00\00\00\00")"#;

#[test]
fn a_slot_that_no_call_can_load_goes_and_the_call_becomes_direct() {
    let through_frame = "(i64.store offset=8 (local.get $frame) (i64.load (i32.const 1040)))
        (call_indirect (i32.load (i32.load offset=8 (local.get $frame))))";
    assert!(!program("gone", METHODS, through_frame).contains("call_indirect"));
}

#[test]
fn a_slot_stays_if_an_index_or_the_host_may_lead_to_it() {
    let at_index = "(call_indirect (i32.load (i32.add (i32.load (i32.const 1040))
        (i32.and (i32.shl (local.get $round) (i32.const 2)) (i32.const 4)))))";
    program("second", METHODS, at_index);
    let moved_by_host = "(if (i32.eq (local.get $round) (i32.const 1)) (then
          (call $bump (i32.const 1040)) (call $bump (i32.const 1040))
          (call $bump (i32.const 1040)) (call $bump (i32.const 1040))))
        (call_indirect (i32.load (i32.load (i32.const 1040))))";
    program("second", METHODS, moved_by_host);
}

#[test]
fn a_field_that_nothing_reads_goes_with_its_stores() {
    let data = r#"(data $data.record (i32.const 1024) "\07\00\00\00gone\00\00\00\00")
        (data $rodata.text (i32.const 1040) "gone")"#;
    let statements = "(i32.store (i32.const 1032) (i32.const 1040))
        (i32.store (i32.const 1024) (i32.add (i32.load (i32.const 1024)) (i32.const 1)))
        (call $show (i32.load (i32.const 1024)))";
    program("gone", data, statements);
}

#[test]
fn a_write_through_a_disguised_address_is_seen() {
    let data =
        r#"(data $data.flag (i32.const 1024) "\01\00\00\00") (data $data.other (i32.const 1040) "\00\00\00\00")"#;
    let in_frame = "(i32.store (local.get $frame) (i32.const 1024))";
    let byte =
        |at| format!("(i32.store8 offset={} (local.get $frame) (i32.load8_u offset={at} (local.get $frame)))", at + 8);
    let copied_bytewise =
        format!("{in_frame} {} (i32.load offset=8 (local.get $frame))", String::from_iter((0..4).map(byte)));
    for address in [
        "(i32.add (i32.const 1040) (i32.add (i32.sub (i32.const 1024) (i32.const 1040)) (local.get $zero)))",
        "(i32.xor (i32.const 1024) (local.get $zero))",
        "(i32.shl (i32.shr_u (i32.add (i32.const 1024) (local.get $zero)) (i32.const 2)) (i32.const 2))",
        "(i32.wrap_i64 (i64.shr_u (i64.shl (i64.extend_i32_u (i32.const 1024)) (i64.const 32)) (i64.const 32)))",
        "(i32.trunc_f64_u (f64.convert_i32_u (i32.const 1024)))",
        &copied_bytewise,
        &format!("{in_frame} (i32.load (i32.add (local.get $frame) (local.get $zero)))"),
        "(i32.store offset=1 (local.get $frame) (i32.const 1024)) (i32.load offset=1 (local.get $frame))",
        &format!(
            "{in_frame} (memory.copy (i32.add (local.get $frame) (i32.const 8)) (local.get $frame)
              (i32.add (local.get $zero) (i32.const 4))) (i32.load offset=8 (local.get $frame))"
        ),
    ] {
        let statements = format!("(call $show (i32.load (i32.const 1024))) {address} (i32.store (local.get $round))");
        program("gone", data, &statements);
    }
}

#[test]
fn a_store_at_a_distance_from_a_constant_may_land_in_any_exposed_object() {
    let data = r#"(data $rodata.word (i32.const 1024) "\01\00\00\00") (data $data.counter (i32.const 1040) "\00\00\00\00")
        (global $cursor (mut i32) (i32.const 0))"#;
    let statements = "(if (local.get $round) (then
          (i32.store (i32.add (i32.sub (i32.const 1024) (global.get $cursor)) (i32.const 4000)) (i32.const 1040))
          (i32.store (i32.load (i32.const 4000)) (local.get $round))))
        (call $show (i32.load (i32.const 1040)))
        (block (br_if 0 (local.get $zero)) (block (br_if 0 (local.get $zero)) (global.set $cursor (i32.const 1024))))";
    program("gone", data, statements);
}

#[test]
fn a_number_that_is_found_to_lie_within_an_object_may_point_into_it() {
    let data = r#"(data $bss.pool (i32.const 1024) "\00\00\00\00\00\00\00\00")
        (func $mark (local $word i32)
          (local.set $word (i32.load (global.get $sp)))
          (if (i32.ge_u (local.get $word) (i32.const 1024)) (then (i32.store (local.get $word) (i32.const 1)))))"#;
    let statements =
        "(i32.store (local.get $frame) (i32.const 1024)) (call $mark) (call $show (i32.load (i32.const 1024)))";
    program("gone", data, statements);
}

/// `$fail` is given a message in its caller's frame, and shows it only if the word at 1040 is set.
fn panicking(message: &str, statement: &str) -> String {
    let data = format!(
        r#"(data $rodata.message (i32.const 1024) "{message}") (data $bss.hook (i32.const 1040) "\00\00\00\00")
        (func $fail (param $details i32)
          (if (i32.load (i32.const 1040))
            (then (call $show (i32.load (i32.add (i32.load (local.get $details)) (i32.load offset=4 (local.get $details)))))))
          unreachable)"#
    );
    let statements = format!(
        "(call $bump (local.get $frame)) (call $show (local.get $round)) {statement}
        (if (i32.eq (local.get $round) (i32.const 1)) (then
          (i32.store offset=8 (local.get $frame) (i32.const 1024))
          (i32.store offset=12 (local.get $frame) (local.get $zero))
          (call $fail (i32.add (local.get $frame) (i32.const 8)))
          unreachable))"
    );
    program("gone", &data, &statements)
}

#[test]
fn the_message_of_a_panic_goes_unless_a_hook_can_be_set() {
    assert!(panicking("gone", "").contains("unreachable"));
    assert!(panicking("kept", "(i32.store (i32.const 1040) (local.get $round))").contains("kept"));
}

#[test]
fn what_a_later_call_can_observe_of_a_panic_stays() {
    let data = r#"(data $bss.count (i32.const 1024) "\00\00\00\00")
        (func $fail (i32.store (i32.const 1024) (i32.const 5)) unreachable)"#;
    program("gone", data, "(call $show (i32.load (i32.const 1024))) (if (local.get $round) (then (call $fail)))");
}

#[test]
fn an_access_at_null_is_not_taken_to_be_impossible() {
    let statements = "(i32.store offset=20 (i32.const 0) (i32.add (local.get $round) (i32.const 3)))
        (call $show (i32.load (i32.add (local.get $zero) (i32.const 20))))";
    program("gone", "", statements);
}

/// libc++'s classic locale at 1024 with one facet at 1056, whose virtual function has the offset of the one that is called.
fn with_facet(method: &str, statement: &str) {
    check(&format!(
        r#"(elem (i32.const 100) $own ${method})
        (func $own (param i32) (call $show (i32.const 1)))
        (func ${method} (param i32) (call $show (i32.const 2)))
        (data $data._ZNSt3__26locale5__imp19classic_locale_imp_E (i32.const 1024)
          "\00\00\00\00\00\00\00\00\10\04\00\00\14\04\00\00\20\04\00\00\00\00\00\00")
        (data $data.facet (i32.const 1056) "\48\04\00\00\01\00\00\00")
        (data $data._ZNSt3__25ctypeIcE2idE (i32.const 1072) "\ff\ff\ff\ff\01\00\00\00")
        (data $rodata._ZTV5Facet (i32.const 1088) "\00\00\00\00\00\00\00\00\65\00\00\00")
        (data $rodata._ZTV3Own (i32.const 1104) "\00\00\00\00\00\00\00\00\64\00\00\00")
        (data $data.object (i32.const 1120) "\58\04\00\00\00\00\00\00")
        (func $run (param i32) (call_indirect (param i32) (local.get 0) (i32.load (i32.load (local.get 0)))))
        (func (export "check") (param i32)
          (call $bump (i32.const 1028)) (call $bump (i32.const 1124)) (call $run (i32.const 1120)) {statement})"#
    ));
}

#[test]
fn a_facet_goes_unless_code_names_its_id() {
    with_facet("gone", "");
    let entry = "(i32.add (i32.load (i32.const 1032)) (i32.shl (i32.sub (i32.load (i32.const 1076)) (i32.const 1)) (i32.const 2)))";
    with_facet("used", &format!("(call $run (i32.load {entry}))"));
}

#[test]
fn a_locale_does_not_expose_a_facet_for_which_no_code_asks() {
    with_facet("gone", "(call $show (i32.load (i32.add (i32.const 1060) (i32.and (local.get 0) (i32.const 0)))))");
}

/// `free` puts its block in a list, from which `statement` may take it.
fn with_free(free: &str, helper: &str, in_free: &str, statement: &str) -> String {
    check(&format!(
        r#"(data $bss._gm_ (i32.const 1024) "\00\00\00\00") (data $bss.count (i32.const 1040) "\00\00\00\00")
        (func ${helper} (param i32) (i32.store (local.get 0) (i32.load (i32.const 1024))))
        (func ${free} (param i32) (call ${helper} (local.get 0)) (i32.store (i32.const 1024) (local.get 0)) {in_free})
        (func (export "check") (param i32)
          (call ${free} (i32.add (i32.const 4000) (i32.shl (local.get 0) (i32.const 4))))
          (call $show (i32.load (i32.const 1040))) {statement})"#
    ))
}

#[test]
fn free_is_emptied_unless_something_else_uses_the_allocator_or_it_does_more() {
    with_free("dlfree", "gone", "", "");
    assert!(with_free("free", "link", "", "").contains("$link"));
    assert!(with_free("dlfree", "link", "", "(call $show (i32.load (i32.const 1024)))").contains("$link"));
    assert!(with_free("dlfree", "link", "(i32.store (i32.const 1040) (local.get 0))", "").contains("$link"));
}
