//! Stops, and the residuals that resume after them.

use super::*;
use Baked::*;

fn module(rest: &str) -> String {
    format!(
        r#"(import "env" "log" (func $log (param i32))) (import "env" "ask" (func $ask (result i32)))
        (memory (export "memory") 1) WORK
        (func $count (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))) {rest}"#
    )
}

fn entry(body: &str) -> String {
    module(&format!(r#"(func $init (export "_initialize") (local $x i32) (local $y f64) {body})"#))
}

#[test]
fn a_residual_has_the_locals_and_operands_of_its_cut() {
    for body in [
        "(local.set $x (call $work)) (call $count) (call $log (local.get $x)) (call $log (local.get $x))",
        "(call $log (call $work))",
        "(i32.store (i32.const 8) (i32.add (call $work) (call $ask)))",
        "(local.set $y (f64.convert_i32_u (call $work))) (drop (call $ask)) (f64.store (i32.const 8) (local.get $y))",
        "(if (call $work) (then (call $count) (call $log (i32.const 1))) (else (call $log (i32.const 2)))) (call $count)",
        "(if (i32.eqz (call $work)) (then (call $log (i32.const 1))) (else (call $count) (call $log (i32.const 2))))",
        "(call $log (block $b (result i32) (drop (br_if $b (call $work) (call $ask))) (i32.const 4)))",
        "(local.set $x (call $work)) (loop $l (call $count) (br_if $l (i32.lt_u (call $ask) (i32.const 3))))",
    ] {
        bake("", &entry(body)).baked(&[Part]).work_is_gone().same("_initialize");
    }
}

#[test]
fn a_cut_goes_through_direct_indirect_and_tail_calls() {
    let fields = module(
        r#"(table funcref (elem $inner))
        (func $leaf (param i32) (result i32) (local.set 0 (i32.add (local.get 0) (call $work))) (i32.add (call $ask) (local.get 0)))
        (func $inner (param i32) (result i32) (call $count) (return_call $leaf (local.get 0)))
        (func $outer (result i32) (i32.sub (i32.const 9) (call_indirect (param i32) (result i32) (i32.const 5) (i32.const 0))))
        (func (export "_initialize") (call $log (call $outer)) (call $count))"#,
    );
    bake("-O3", &fields)
        .baked(&[Part])
        .work_is_gone()
        .same("_initialize")
        .stops("env.ask (in _initialize > outer > leaf)");
}

#[test]
fn a_residual_traps_if_it_is_entered_twice() {
    bake("", &entry("(call $log (call $work))")).answers("_initialize", "").answers("_initialize, _initialize", "trap");
}

#[test]
fn the_start_function_has_a_residual_too() {
    let fields =
        module(r#"(func $start (call $count) (call $log (call $work))) (start $start) (export "count" (func $count))"#);
    bake("", &fields).baked(&[Part]).work_is_gone().same("count");
}

#[test]
fn a_trap_stays_where_it_was() {
    let trial =
        bake("", &entry("(i32.store (i32.const 4) (call $work)) (call $count) (drop (i32.load (i32.const -1)))"));
    trial.baked(&[Part]).stops("traps: out of bounds").same("_initialize");
}

#[test]
fn the_cut_comes_before_work_whose_result_is_larger_than_its_code() {
    let fields =
        entry("(i32.store (i32.const 4) (call $work)) (memory.fill (i32.const 8) (i32.const 1) (i32.const 9000))");
    bake("", &fields).baked(&[Part]).work_is_gone().stops("smaller as code").same("_initialize");
    bake("--strict", &fields).baked(&[Whole]).same("_initialize");
}

#[test]
fn a_cut_before_any_work_is_not_made() {
    let fields = entry("(local.set $x (i32.const 123456789)) (local.set $y (f64.const 0)) (call $log (local.get $x))");
    for level in ["-Oz", "-O3"] {
        bake(level, &fields).baked(&[Nothing]);
    }
}

#[test]
fn an_asyncified_module_gets_whole_entries_only() {
    let fields = entry("(call $log (call $work))") + r#"(func (export "asyncify_stop_unwind"))"#;
    bake("-O3", &fields).baked(&[Nothing]).same("_initialize, _initialize");
}

#[test]
fn each_limit_is_a_stop_that_names_its_flag() {
    bake("--fuel 100000", &entry("(loop $l (call $count) (br $l))")).baked(&[Nothing]).stops("raise --fuel");
    let grows = entry("(drop (memory.grow (i32.const 40)))");
    bake("-O3 --max-memory 2", &grows).stops("more than 2 MiB").same("_initialize");
    bake("-O3 --max-memory 3", &grows).baked(&[Whole]).same("_initialize");
    bake("--max-depth 50", &entry("(call $init)"))
        .baked(&[Nothing])
        .stops("init > (26 more calls) > init")
        .stops("raise --max-depth")
        .same("_initialize");
}

#[test]
fn code_that_a_branch_skips_takes_no_fuel() {
    let never = "(i32.store (i32.const 4) (i32.const 1))".repeat(2000);
    let steps = format!(
        "(loop $step (block $done (block $other (br_table $done $other (i32.load (i32.const 8)))) {never})
          (call $count) (br_if $step (i32.lt_u (i32.load (i32.const 0)) (i32.const 1000))))"
    );
    bake("--fuel 100000", &entry(&steps)).baked(&[Whole]).same("_initialize");
}

#[test]
fn a_long_run_whose_result_cannot_pay_is_given_up() {
    let fills_then_spins =
        "(drop (memory.grow (i32.const 1))) (memory.fill (i32.const 0) (i32.const 1) (i32.const 99999)) (loop (br 0))";
    bake("", &entry(fills_then_spins)).baked(&[Nothing]).stops("smaller as code");
}

#[test]
fn strict_fails_with_the_cause_the_chain_and_a_remedy() {
    let fields = module(
        r#"(func $_ZN3app5setupEv (call $log (i32.const 1))) (func $init (export "_initialize") (call $_ZN3app5setupEv))"#,
    );
    assert_refused(
        "--strict",
        &fields,
        "calls the import env.log (in init > app::setup()); call it later, pass --replay-import",
    );
}

#[test]
fn an_import_is_not_blamed_where_the_work_before_it_does_not_pay() {
    let fill = "(loop $l (i32.store (local.get $x) (i32.mul (local.get $x) (i32.const 40503111)))
        (br_if $l (i32.lt_u (local.tee $x (i32.add (local.get $x) (i32.const 4))) (i32.const 8000))))";
    let fields = entry(&format!("{fill} (call $log (i32.const 1))"));
    bake("", &fields).baked(&[Nothing]).stops("smaller as code");
    bake("-O3", &fields).baked(&[Part]).stops("calls the import env.log");
}
