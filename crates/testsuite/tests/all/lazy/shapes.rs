//! The ways in which compilers lay out a force.

use super::*;

/// Like `Once::call`: it takes the closure's one word, which is the address of the guard.
const ONCE: &str = "(func $look (param i32)) (func $once (param $closure i32) (local $guard i32)
    (local.set $guard (i32.load (local.get $closure)))
    (i32.store (local.get $closure) (i32.const 0))
    (i32.store (i32.const 1028) (call $slowly (i32.const 1)))
    (i32.store8 (local.get $guard) (i32.const 3)))";

/// With the closure at `offset`, in a frame that holds a variable.
fn through_closure(offset: u32, more: &str) -> String {
    in_frame(&format!(
        "(i32.store (local.get $a) (local.get $x))
        (block $done
            (br_if $done (i32.eq (i32.load8_u (i32.const 1024)) (i32.const 3)))
            {more}
            (i32.store offset={offset} (local.get $a) (i32.const 1024))
            (call $once (i32.add (local.get $a) (i32.const {offset}))))
        (call $show (i32.load (local.get $a)))
        (call $look (local.get $a))"
    ))
}

#[test]
fn the_initializer_goes() {
    let output = assert_baked(&[&getter(FORCE)]);
    assert!(named(&output, "guard").instructions > 99);
    assert!(!testsuite::text(&output.bytes).contains("loop"));
}

#[test]
fn an_accessor_forces_it_for_its_callers() {
    let accessor = format!("(func $force {FORCE}) (func $wrapper (call $force)) (func $read (result i32) {VALUE})");
    assert_baked(&[&accessor, &getter("(call $wrapper)"), &export("other", "(call $force) (call $read)")]);
}

#[test]
fn its_value_may_change_afterwards() {
    let set = export("set", &format!("{FORCE} (i32.store (i32.const 1028) (local.get $x)) (i32.const 0)"));
    assert_baked(&[&getter(FORCE), &set]);
}

#[test]
fn a_guard_that_is_reset_afterwards_still_works() {
    let reset = export("reset", &format!("{FORCE} (i32.store8 (i32.const 1024) (i32.const 0)) (i32.const 0)"));
    let set = export("set", &format!("{FORCE} (i32.store (i32.const 1028) (local.get $x)) (i32.const 0)"));
    assert_baked(&[&getter(FORCE), &reset, &set]);
}

#[test]
fn an_address_may_wait_in_a_local() {
    assert_baked(&[&export("get", &format!("(local.set $b (i32.const 1028)) {FORCE} (i32.load (local.get $b))"))]);
}

#[test]
fn both_paths_may_return() {
    let body = format!(
        "(if (i32.load8_u (i32.const 1024)) (then (return {VALUE})))
        (i32.store (i32.const 1028) (local.tee $b (call $slowly (i32.const 1))))
        (i32.store8 (i32.const 1024) (i32.const 1))
        (local.get $b)"
    );
    assert_baked(&[&export("get", &body)]);
}

#[test]
fn a_table_of_states_may_lead_to_a_trap() {
    let force = "(block $done (block $poisoned (block $new
            (br_table $new $poisoned $done (i32.load8_u (i32.const 1024))))
            (i32.store8 (i32.const 1024) (i32.const 1))
            (i32.store (i32.const 1028) (call $slowly (i32.const 1)))
            (i32.store8 (i32.const 1024) (i32.const 2))
            (br $done))
        (call $show (local.get $x))
        (unreachable))";
    assert_baked(&[&getter(force)]);
}

#[test]
fn a_call_with_its_address_forces_it() {
    let force = FORCE.replace("(i32.const 1024)", "(local.get $guard)");
    assert_baked(&[&format!("(func $force (param $guard i32) {force})"), &getter("(call $force (i32.const 1024))")]);
}

/// The one reason that the static is left, if its guard has the name of one of Rust's.
fn stop_in_rust(items: &[&str]) -> Option<String> {
    let input = link(
        &module_text(OWN_MEMORY, &items.concat().replace("$once", "$_ZN3std3sys4Once4callE"))
            .replace("$bss.guard", "$bss._ZN5guard17h0123456789abcdefE"),
    );
    named(&optimized(&input, &for_speed()), "guard").stop.clone().map(|stop| stop.reason)
}

#[test]
fn a_closure_of_rust_may_lie_anywhere_in_a_frame_that_is_in_use() {
    let other = export("other", &format!("{} {VALUE}", through_closure(20, "")));
    assert_eq!(stop_in_rust(&[ONCE, &getter(&through_closure(8, "")), &other]), None);
    // Any other callee may keep the address, or be given a variable.
    assert_left(&[ONCE, &getter(&through_closure(8, ""))], ENTANGLED);
}

#[test]
fn a_variable_beside_the_closure_is_no_part_of_it() {
    for (offset, value) in [(0, 0), (0, 1), (0, 1024), (12, 0), (12, 1), (12, 1024)] {
        let force = through_closure(8, &format!("(i32.store offset={offset} (local.get $a) (i32.const {value}))"));
        let force = force.replace("(call $show (i32.load", &format!("(call $show (i32.load offset={offset}"));
        let force = force.replace("(i32.store (local.get $a)", &format!("(i32.store offset={offset} (local.get $a)"));
        assert_eq!(stop_in_rust(&[ONCE, &getter(&force)]).as_deref(), Some(ENTANGLED));
    }
}

#[test]
fn the_slow_path_may_use_a_frame_that_holds_nothing_else() {
    let through_frame = "(i32.store (local.get $a) (call $slowly (i32.const 1))) (i32.load (local.get $a))";
    assert_baked(&[&getter(&in_frame(&forcing_with(&format!("(block (result i32) {through_frame})"))))]);
}

#[test]
fn a_function_in_the_table_may_read_it_if_its_address_is_taken_afterwards() {
    let reader = format!("(func $read (result i32) {VALUE}) (elem (i32.const 100) $read)");
    let call = "(call_indirect (result i32) (i32.const 100))";
    assert_baked(&[&reader, &export("get", &format!("{FORCE} {call}"))]);
    assert_left(&[&reader, &getter(FORCE), &export("early", call)], "writes value, which read may use beforehand");
}

#[test]
fn one_static_may_force_another() {
    let inner = r#"(data $bss.inner (i32.const 1056) "\00") (func $inner (result i32)
        (if (i32.eqz (i32.load8_u (i32.const 1056)))
            (then (i32.store (i32.const 1040) (call $slowly (i32.const 2))) (i32.store8 (i32.const 1056) (i32.const 1))))
        (i32.load (i32.const 1040)))"#;
    let get = getter(&forcing_with("(call $slowly (call $inner))"));
    let output = assert_baked(&[inner, &get, &export("read", "(call $inner)")]);
    assert!(named(&output, "inner").baked);

    let change = export("change", "(call $inner) (i32.store (i32.const 1040) (local.get $x))");
    assert_left(&[inner, &get, &change], "reads other, which may change");
}
