//! Functions that interpret a constant text.

use super::check;

/// Like `printf`, it keeps its place in the format in its frame. `%` calls `step`, and only `z` calls `rare`.
fn formatter(rare: &str, step: &str, format: &str) -> String {
    let bulk = "(call $show (i32.mul (local.get $x) (i32.const 3)))".repeat(30);
    check(&format!(
        r#"(data $rodata.format (i32.const 1024) "{format}\00") (data $rodata.other (i32.const 1040) "a\00")
        (func ${rare} (call $show (i32.const -1)))
        (func $skip (param $place i32) (i32.store (local.get $place) (i32.add (i32.load (local.get $place)) (i32.const 1))))
        (func $getint (param $state i32) (param $x i32)
          (if (local.get $x) (then (call $skip (i32.add (local.get $state) (i32.const 4))))))
        (func $printf_core (param $x i32) (param $format i32) (local $frame i32) (local $letter i32)
          (global.set $sp (local.tee $frame (i32.sub (global.get $sp) (i32.const 16))))
          (block $done (loop $next
            (br_if $done (i32.eqz (local.tee $letter (i32.load8_u (local.get $format)))))
            (if (i32.eq (local.get $letter) (i32.const 122)) (then (call ${rare}) {bulk}))
            (if (i32.eq (local.get $letter) (i32.const 37)) (then
              (i32.store offset=4 (local.get $frame) (local.get $format))
              {step}
              (local.set $format (i32.load offset=4 (local.get $frame)))))
            (call $show (local.get $letter))
            (local.set $format (i32.add (local.get $format) (i32.const 1)))
            (br $next)))
          (global.set $sp (i32.add (local.get $frame) (i32.const 16))))
        (func (export "check") (param i32)
          (call $printf_core (local.get 0) (i32.const 1024)) (call $printf_core (local.get 0) (i32.const 1040)))"#
    ))
}

const SKIP: &str = "(call $skip (i32.add (local.get $frame) (i32.const 4)))";

#[test]
fn what_no_format_leads_to_goes() {
    formatter("gone", "", "a%b");
    formatter("gone", SKIP, "a%zb");
    assert!(formatter("rare", SKIP, "a%bz").contains("$rare"));
}

#[test]
fn a_callee_that_cannot_be_run_may_move_the_place_whatever_its_name() {
    assert!(formatter("rare", "(call $getint (local.get $frame) (local.get $x))", "%\\00z").contains("$rare"));
}
