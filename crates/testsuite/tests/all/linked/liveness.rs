//! Objects, table slots and virtual functions.

use super::{check, check_with};
use wasm_preexec::Options;

#[test]
fn only_a_live_pointer_keeps_an_object_or_a_slot() {
    check(
        r#"(elem (i32.const 100) $called $gone)
        (func $called (call $show (i32.const 1)))
        (func $gone (call $show (i32.const 2)))
        (data $data.live (i32.const 1024) "\64\00\00\00")
        (data $data.dead (i32.const 1040) "\65\00\00\00\20\04\00\00")
        (data $rodata.text (i32.const 1056) "gone")
        (func (export "check") (param i32)
          (call_indirect (i32.load (i32.add (i32.const 1024) (i32.shr_u (local.get 0) (i32.const 8))))))"#,
    );
}

#[test]
fn an_address_belongs_to_its_symbol_and_not_to_where_it_lands() {
    check(
        r#"(data $rodata.before (i32.const 1024) "gone")
        (data $rodata.array (i32.const 1028) "abcd")
        (func (export "check") (param i32)
          (call $show (i32.load8_u offset=3 (i32.add (i32.sub (i32.const 1028) (i32.const 3)) (local.get 0)))))"#,
    );
}

#[test]
fn an_exported_global_keeps_its_object() {
    let text = check(
        r#"(global (export "text") i32 (i32.const 1024))
        (data $rodata.text (i32.const 1024) "for the host")
        (func (export "check") (param i32) (call $show (local.get 0)))"#,
    );
    assert!(text.contains("for the host"));
}

/// An object at 1024 whose class has two virtual functions of one type. `call` calls the second.
fn virtual_call(first: &str, call: &str) {
    check(&format!(
        r#"(elem (i32.const 100) ${first} $second)
        (func ${first} (param i32) (call $show (i32.const 1)))
        (func $second (param i32) (call $show (i32.const 2)))
        (data $data.object (i32.const 1024) "\18\04\00\00\00\00\00\00")
        (data $rodata._ZTV5Shape (i32.const 1040) "\00\00\00\00\00\00\00\00\64\00\00\00\65\00\00\00")
        (func (export "check") (param $round i32) (local $this i32) (local $kept i32)
          (local.set $this (i32.add (i32.const 1024) (i32.shr_u (local.get $round) (i32.const 8))))
          {call})"#
    ));
}

#[test]
fn a_virtual_function_is_dead_unless_a_call_loads_its_offset() {
    virtual_call(
        "gone",
        "(call_indirect (param i32) (local.get $this) (i32.load offset=4 (i32.load (local.get $this))))",
    );
    virtual_call(
        "gone",
        "(local.set $kept (i32.add (i32.load (local.get $this)) (i32.const 4)))
        (call $show (local.get $kept))
        (local.set $kept (i32.load (local.get $kept)))
        (loop (call_indirect (param i32) (local.get $this) (local.get $kept)))",
    );
}

#[test]
fn a_target_that_cannot_be_traced_keeps_every_slot_of_its_type() {
    let member =
        "(i32.add (i32.load (local.get $this)) (i32.and (i32.shl (local.get $round) (i32.const 2)) (i32.const 4)))";
    virtual_call("first", &format!("(call_indirect (param i32) (local.get $this) (i32.load {member}))"));
    virtual_call(
        "first",
        "(i32.store offset=4 (local.get $this) (i32.load (i32.load (local.get $this))))
        (call $bump (i32.const 4000))
        (call_indirect (param i32) (local.get $this) (i32.load offset=4 (local.get $this)))",
    );
}

#[test]
fn a_call_is_virtual_only_if_the_vtable_came_from_its_object() {
    // The record at 4000 holds the second function at the first one's offset, and 4008 points at the record.
    virtual_call(
        "first",
        "(i32.store (i32.const 4000) (i32.load offset=4 (i32.load (local.get $this))))
        (i32.store (i32.const 4008) (i32.const 4000))
        (call $bump (i32.const 4012))
        (call_indirect (param i32) (local.get $this) (i32.load (i32.load (i32.const 4008))))
        (call_indirect (param i32) (local.get $this) (i32.load (i32.const 4000)))",
    );
}

#[test]
fn an_access_by_number_keeps_what_it_reaches() {
    check(
        r#"(data $data.word (i32.const 1024) "\07\00\00\00")
        (func (export "check") (param i32) (call $show (i32.load offset=1024 (i32.const 0))))"#,
    );
}

#[test]
fn a_read_only_object_that_code_writes_is_not_constant() {
    check(
        r#"(data $rodata.word (i32.const 1024) "\07\00\00\00")
        (func (export "check") (param i32) (call $show (i32.load (i32.const 1024))) (i32.store (i32.const 1024) (local.get 0)))"#,
    );
}

/// Shows the words from one of the linker's markers on, the second of which no code names.
fn walk_from(marker: &str, section: &str) {
    check(&format!(
        r#"(global $marker.{marker} i32 (i32.const 1020))
        (data ${section}.word (i32.const 1024) "\07\00\00\00")
        (func (export "check") (param i32)
          (call $show (i32.load (i32.add (i32.const 1020) (i32.and (i32.shl (local.get 0) (i32.const 2)) (i32.const 4))))))"#
    ));
}

#[test]
fn a_marker_keeps_all_that_it_bounds() {
    walk_from("__global_base", "data");
    walk_from("__defined_on_the_command_line", "rodata");
}

const DROP_GLUE: &str = "_ZN4core3ptr13drop_in_place17h0123456789abcdefE";

/// The host is given an object that points at `vtable`, so following pointers cannot tell what is called.
fn exposed_vtable(symbol: &str, vtable: &str, [first, second]: [&str; 2], call: &str) -> String {
    format!(
        r#"(elem (i32.const 100) ${first} ${second} $callback ${DROP_GLUE})
        (func ${DROP_GLUE} (param i32))
        (func ${first} (param i32) (call $show (i32.const 1)))
        (func ${second} (param i32) (call $show (i32.const 2)))
        (func $callback (param i32) (call $show (i32.const 3)))
        (data $data.object (i32.const 1024) "\10\04\00\00\66\00\00\00\00\00\00\00")
        (data $rodata.{symbol} (i32.const 1040) "{vtable}")
        (func (export "check") (param $round i32) (local $this i32)
          (local.set $this (i32.add (i32.const 1024) (i32.shr_u (local.get $round) (i32.const 8))))
          (call $bump (i32.add (local.get $this) (i32.const 8)))
          {call})"#
    )
}

#[track_caller]
fn check_trusting(items: String) {
    check_with(Options { trust_rust_vtables: true, ..Options::default() }, &items);
}

#[test]
fn a_callback_in_a_field_is_no_virtual_function_of_a_type_info() {
    let callback = "(call_indirect (param i32) (local.get $this) (i32.load offset=4 (local.get $this)))";
    let vtable = r"\00\00\00\00\00\00\00\00\64\00\00\00\65\00\00\00";
    check(&exposed_vtable("_ZTVN10__cxxabiv117__class_type_infoE", vtable, ["gone", "gone_too"], callback));
}

const RUST_VTABLE: &str = r"\67\00\00\00\08\00\00\00\04\00\00\00\64\00\00\00\65\00\00\00";

#[test]
fn a_method_of_a_trait_object_is_dead_unless_a_call_loads_its_offset() {
    let call = "(call_indirect (param i32) (i32.const 0) (i32.load offset=16 (i32.load (local.get $this))))";
    check_trusting(exposed_vtable(".Lanon", RUST_VTABLE, ["_ZN5Shape4goneE", "_ZN5Shape6secondE"], call));
}

#[test]
fn a_table_is_no_trait_objects_unless_the_user_its_name_its_layout_and_its_functions_all_say_so() {
    // A copy holds the first function at the second one's offset.
    let copy_and_call = "(i32.store (i32.const 4016) (i32.load offset=12 (i32.load (local.get $this))))
        (i32.store (i32.const 4020) (i32.const 4000))
        (call $bump (i32.const 4024))
        (call_indirect (param i32) (i32.const 0) (i32.load offset=16 (i32.load (i32.const 4020))))";
    let methods = ["_ZN5Shape5firstE", "_ZN5Shape6secondE"];
    check(&exposed_vtable(".Lanon", RUST_VTABLE, methods, copy_and_call));
    check_trusting(exposed_vtable(".Lanon", &RUST_VTABLE.replace(r"\67", r"\00"), methods, copy_and_call));
    check_trusting(exposed_vtable(".Lanon", RUST_VTABLE, ["_ZN6FnOnce9call_onceE", methods[1]], copy_and_call));
    check_trusting(exposed_vtable("TABLE", RUST_VTABLE, methods, copy_and_call));
    check_trusting(exposed_vtable(".Lanon", &RUST_VTABLE.replace(r"\04", r"\03"), methods, copy_and_call));
    check_trusting(exposed_vtable(".Lanon", RUST_VTABLE, ["_ZN6shapes5firstE", "_ZN5Shape6secondE"], copy_and_call));
}

#[test]
fn a_method_at_an_offset_that_varies_keeps_them_all() {
    let offset = "(i32.and (i32.shl (local.get $round) (i32.const 2)) (i32.const 4))";
    let target = format!("(i32.load offset=12 (i32.add (i32.load (local.get $this)) {offset}))");
    let call = format!("(call_indirect (param i32) (i32.const 0) {target})");
    check_trusting(exposed_vtable(".Lanon", RUST_VTABLE, ["_ZN5Shape5firstE", "_ZN5Shape6secondE"], &call));
}
