//! Each way to tell when a static was forced.

use super::*;

const OTHER: &str = "(i32.load (i32.const 1040))";

fn set_other() -> String {
    export("set", &format!("{OTHER} (i32.store (i32.const 1040) (local.get $x))"))
}

/// The usual slow path, which also does `more`.
fn forcing_and(more: &str) -> String {
    forcing_with(&format!("(block (result i32) {more} (call $slowly (i32.const 1)))"))
}

#[test]
fn state_that_it_reads_must_never_change() {
    let get = getter(&forcing_with(&format!("(call $slowly {OTHER})")));
    assert_baked(&[&get, &export("read", OTHER)]);
    assert_left(&[&get, &set_other()], "reads other, which may change");
}

#[test]
fn a_write_counts_even_if_it_changes_nothing_at_build_time() {
    let get = getter(&forcing_and("(i32.store (i32.const 1040) (i32.const 7))"));
    assert_left(&[&get, &set_other()], "writes other, which set may use beforehand");
}

#[test]
fn a_peek_at_the_guard() {
    let peek = export("peek", "(i32.load8_u (i32.const 1024))");
    assert_left(&[&getter(FORCE), &peek], "may be looked at or set before it is forced, by peek");
}

#[test]
fn a_path_that_skips_the_force() {
    let get = getter(&format!("(if (i32.and (local.get $x) (i32.const 1)) (then {FORCE}))"));
    assert_left(&[&get], "writes value, which get may use beforehand");
}

#[test]
fn a_handler_that_runs_before_the_force() {
    let items = format!(
        "(tag $e) (func $force (param $x i32) (if (local.get $x) (then (throw $e))) {FORCE}) {}",
        getter("(block $caught (try_table (catch_all $caught) (call $force (local.get $x))))")
    );
    let output = optimize(&linked(&items), &for_speed()).unwrap();
    assert!(!named(&output, "guard").baked);
}

#[test]
fn an_address_that_is_held_in_data() {
    let pointer = r#"(data $data.pointer (i32.const 1056) "\04\04\00\00")"#;
    let read = export("read", "(i32.load (i32.load (i32.const 1056)))");
    assert_left(&[pointer, &getter(FORCE), &read], "writes value, which whatever holds its address may use beforehand");
}

#[test]
fn another_initializer() {
    let other = export("other", &format!("{} {VALUE}", forcing_with("(call $slowly (i32.const 2))")));
    assert_left(&[&getter(FORCE), &other], "does not come out the same in get and in other");
}

#[test]
fn an_argument() {
    assert_left(&[&getter(&forcing_with("(call $slowly (local.get $x))"))], "takes a value from get");
}

#[test]
fn a_local_that_a_loop_changes() {
    let force = forcing_with("(call $slowly (local.get $b))");
    let body = format!(
        "(local.set $b (i32.const 1))
        (loop $again
            (if (i32.eq (local.get $a) (i32.const 1)) (then {force}))
            (local.set $b (local.get $x))
            (br_if $again (i32.lt_u (local.tee $a (i32.add (local.get $a) (i32.const 1))) (i32.const 2))))
        {force} {VALUE}"
    );
    assert_left(&[&export("get", &body)], "takes a value from get");
}

#[test]
fn a_local_that_tells() {
    let force = forcing_and("(local.set $b (i32.const 1))");
    assert_left(&[&export("get", &format!("(local.set $b (i32.const 0)) {force} (local.get $b)"))], ENTANGLED);
}

#[test]
fn a_variable_in_the_frame_that_is_read_or_written() {
    let read = ("(drop (i32.load (local.get $a)))", "takes a value from get");
    for (more, reason) in [read, ("(i32.store (local.get $a) (i32.const 1))", ENTANGLED)] {
        let body = format!(
            "(i32.store (local.get $a) (local.get $x)) {} (call $show (i32.load (local.get $a)))",
            forcing_and(more)
        );
        assert_left(&[&getter(&in_frame(&body))], reason);
    }
}

#[test]
fn a_result_that_tells() {
    let body = format!("(if (i32.load8_u (i32.const 1024)) (then (return (i32.const 0)))) {FORCE} (i32.const 1)");
    assert_left(&[&export("get", &body)], ENTANGLED);
}

#[test]
fn an_import() {
    assert_left(&[&getter(&forcing_and("(call $show (i32.const 1))"))], "calls the import host.show");
}

#[test]
fn a_trap() {
    let get = getter(&forcing_with("(i32.div_u (call $slowly (i32.const 1)) (i32.const 0))"));
    let output = optimized(&linked(&get), &for_speed());
    assert!(named(&output, "guard").stop.as_ref().unwrap().reason.starts_with("traps"));
}

#[test]
fn a_global() {
    let set = export("set", "(global.set $g (local.get $x)) (i32.const 0)");
    let get = getter(&forcing_with("(call $slowly (global.get $g))"));
    assert_left(&["(global $g (mut i32) (i32.const 0))", &get, &set], "uses g, which may change");
}

#[test]
fn the_size_of_the_memory_or_bytes_of_no_object() {
    let grow = export("grow", "(i32.store (i32.const 20000) (local.get $x)) (memory.grow (i32.const 1))");
    for seed in ["(memory.size)", "(i32.load (i32.const 20000))", "(i32.load (i32.const 2000))"] {
        let get = getter(&forcing_with(&format!("(call $slowly {seed})")));
        assert_left(
            &[&get, &grow],
            "uses the size of the memory, or bytes that belong to no object and no block of dlmalloc's",
        );
    }
}

#[test]
fn a_memory_that_others_may_use() {
    let output = optimized(&link(&module_text(r#"(import "host" "memory" (memory 1))"#, &getter(FORCE))), &for_speed());
    assert_eq!(named(&output, "guard").stop.as_ref().unwrap().reason, "is in a memory that is imported or shared");
}

#[test]
fn a_counter_is_no_static() {
    let count = "(if (i32.lt_u (i32.load8_u (i32.const 1024)) (i32.const 2))
        (then (i32.store8 (i32.const 1024) (i32.add (i32.load8_u (i32.const 1024)) (i32.const 1))) (drop (call $slowly (i32.const 1)))))
        (i32.load8_u (i32.const 1024))";
    assert!(optimized(&linked(&export("count", count)), &for_speed()).report.preexec.lazy_statics.is_empty());
}

#[test]
fn a_variable_that_only_the_slow_path_sets() {
    let force = forcing_and("(i32.store (local.get $a) (i32.const 5)) (i32.store (i32.const 1040) (i32.const 0))");
    let once = format!(
        "(if (i32.eqz {OTHER}) (then (call $show (i32.load (local.get $a))) (i32.store (i32.const 1040) (i32.const 1))))"
    );
    assert_left(&[&getter(&in_frame(&format!("{force} {once}")))], ENTANGLED);
}

#[test]
fn an_address_in_the_stack() {
    for distance in [0, 4000] {
        let force = forcing_with(&format!(
            "(drop (call $slowly (i32.const 1))) (i32.sub (local.get $a) (i32.const {distance}))"
        ));
        let check = format!("(call $show (i32.sub (local.get $a) {VALUE}))");
        assert_left(
            &[&export("get", &(in_frame(&format!("{force} {check}")) + "(i32.const 0)"))],
            "holds an address in the stack",
        );
    }
    let force = forcing_with("(drop (call $slowly (i32.const 1))) (i32.const 8000)");
    assert_baked(&[&getter(&force)]);
}
