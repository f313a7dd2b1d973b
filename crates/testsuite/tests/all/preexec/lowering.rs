//! The proposals that wasmi lacks. It cannot run these inputs, but it can run what is left once they are baked.

use super::*;
use Baked::*;

/// Bakes `code`, which leaves an `i32`, and checks that value.
#[track_caller]
fn assert_computes(declarations: &str, code: &str, expected: i32) {
    let fields = format!(r#"{declarations} (func (export "f") (result i32) (local $x i32) {code})"#);
    bake("--strict --init f", &fields).answers("f", &expected.to_string());
}

const TAGS: &str = "(tag $a (param i32)) (tag $b (param i64 f32))
    (func $throw_a (param i32) (result i64) (throw $a (local.get 0)))
    (func $throw_b (throw $b (i64.const 7) (f32.const 2)))";

#[test]
fn legacy_exceptions_run() {
    for (code, expected) in [
        ("try (result i32) (drop (call $throw_a (i32.const 5))) (i32.const 0) catch $a end", 5),
        ("try (result i32) (i32.const 1) catch_all (i32.const 2) end", 1),
        (
            "try (result i32) call $throw_b (i32.const 0) catch $a catch $b drop i32.wrap_i64 catch_all (i32.const 9) end",
            7,
        ),
        ("try (result i32) try (result i32) call $throw_b (i32.const 0) catch $a end catch_all (i32.const 3) end", 3),
        ("(i32.const 4) try (param i32) (result i32) throw $a catch $a (i32.const 1) i32.add end", 5),
        (
            "try (result i32) try $t (throw $a (i32.const 1)) catch_all try call $throw_b catch_all rethrow $t end end
            (i32.const 0) catch $a catch_all (i32.const 2) end",
            1,
        ),
        (
            "try $outer (result i32) block $b try try (throw $a (i32.const 6)) delegate $b catch_all end end
            (i32.const 0) catch $a end",
            6,
        ),
    ] {
        assert_computes(TAGS, code, expected);
    }
}

#[test]
fn try_table_runs() {
    let rethrown = "(block $a (result i32) (try_table (catch $a $a)
        (throw_ref (block $any (result exnref) (try_table (catch_all_ref $any) (throw $a (i32.const 8))) (unreachable))))
        (i32.const 0))";
    assert_computes(TAGS, rethrown, 8);
    let retried = "(loop $again (try_table (catch_all $again)
        (if (i32.lt_u (local.tee $x (i32.add (local.get $x) (i32.const 1))) (i32.const 3)) (then (call $throw_b))))) (local.get $x)";
    assert_computes(TAGS, retried, 3);
}

#[test]
fn an_exception_that_escapes_or_is_kept_is_not_baked() {
    let entry =
        |body: &str| format!(r#"{TAGS} (global $e (mut exnref) (ref.null exn)) (func (export "_initialize") {body})"#);
    bake("-O3", &entry("(call $throw_b)")).stops("throws an exception to the host");
    let kept =
        "(global.set $e (block $c (result exnref) (try_table (catch_all_ref $c) (call $throw_b)) (unreachable)))";
    assert_refused("--strict", &entry(kept), "such as an exception");
}

#[test]
fn atomics_run() {
    let memory = r#"(memory 1 1 shared) (data (i32.const 0) "\f0\01\00\00")"#;
    let then_load = |code: &str| format!("(drop {code}) (i32.atomic.load (i32.const 0))");
    for (code, expected) in [
        ("(i32.atomic.rmw8.add_u (i32.const 0) (i32.const 0x11))", 0x101),
        ("(i64.atomic.rmw16.sub_u (i32.const 0) (i64.const 0x1f1))", 0xffff),
        ("(i32.atomic.rmw.and (i32.const 0) (i32.const 0x30))", 0x30),
        ("(i64.atomic.rmw.or (i32.const 0) (i64.const 3))", 0x1f3),
        ("(i64.atomic.rmw32.xor_u (i32.const 0) (i64.const 0xff))", 0x10f),
        ("(i32.atomic.rmw8.xchg_u offset=1 (i32.const 0) (i32.const 5))", 0x5f0),
        ("(i32.atomic.rmw8.cmpxchg_u (i32.const 0) (i32.const 0x77f0) (i32.const 2))", 0x102),
        ("(i32.atomic.rmw.cmpxchg (i32.const 0) (i32.const 0xf0) (i32.const 2))", 0x1f0),
        (
            "(atomic.fence) (i64.atomic.store8 (i32.const 0) (i64.const 9)) (memory.atomic.notify (i32.const 0) (i32.const 1))",
            0x109,
        ),
    ] {
        assert_computes(memory, &then_load(code), expected);
    }
    let entry = |code: &str| format!(r#"{memory} (func (export "_initialize") (drop {code}))"#);
    assert_refused("--strict", &entry("(i32.atomic.load (i32.const 2))"), "unaligned");
    assert_refused("--strict", &entry("(memory.atomic.wait32 (i32.const 0) (i32.const 0) (i64.const 0))"), "a wait");
}

#[test]
fn typed_references_run() {
    let declarations = "(type $t (func (result i32))) (func $six (type $t) (i32.const 6)) (elem declare func $six)";
    for (code, expected) in [
        ("(call_ref $t (ref.as_non_null (ref.func $six)))", 6),
        ("(return_call_ref $t (block $b (result (ref $t)) (br_on_non_null $b (ref.func $six)) (unreachable)))", 6),
        ("(block $b (result i32) (drop (br_on_null $b (i32.const 2) (ref.null $t))) (drop) (i32.const 3))", 2),
    ] {
        assert_computes(declarations, code, expected);
    }
}

#[test]
fn a_reference_is_not_taken_for_a_number() {
    let fields = r#"(table funcref (elem $f)) (func $f (param externref))
        (func (export "_initialize") (call $f (ref.null extern)) (call_indirect (param i32) (i32.const 0) (i32.const 0)))"#;
    bake("-O3", fields).stops("traps").same("_initialize");
}

#[test]
fn gc_and_relaxed_simd_stop_only_when_they_run() {
    for (code, what) in [
        ("(ref.i31 (i32.const 1))", "GC"),
        ("(f32x4.relaxed_min (v128.const i64x2 0 0) (v128.const i64x2 0 0))", "relaxed"),
    ] {
        assert_computes("", &format!("(if (local.get $x) (then (drop {code}))) (i32.const 1)"), 1);
        assert_refused("--strict", &format!(r#"(func (export "_initialize") (drop {code}))"#), what);
    }
}

/// The start function is in the linker's style.
const THREADED: &str = r#"(import "env" "memory" (memory 1 4 shared)) (data $image "\64\00\00\00") WORK
    (func $start
      (if (i32.eqz (i32.atomic.rmw.cmpxchg (i32.const 128) (i32.const 0) (i32.const 1)))
        (then (memory.init $image (i32.const 132) (i32.const 0) (i32.const 4)))))
    (start $start)
    (func (export "__wasm_call_ctors") (drop (i32.atomic.rmw.add (i32.const 132) (call $work))))
    (func (export "next") (result i32) (i32.atomic.rmw.add (i32.const 132) (i32.const 1)))"#;

#[test]
fn a_shared_memory_is_written_by_the_entry_and_a_second_instance_resets_nothing() {
    // One thread cannot tell these from the atomic instructions.
    let unshared = |module: &[u8]| {
        let helpers = "(func $exchange (param i32 i32 i32) (result i32) (i32.load (local.get 0)) (i32.store (local.get 0) (local.get 2)))
            (func $add (param i32 i32) (result i32) (i32.load (local.get 0))
              (i32.store (local.get 0) (i32.add (i32.load (local.get 0)) (local.get 1)))))";
        let text = testsuite::text(module).replace(" shared", "").replace("i32.atomic.rmw.add", "call $add");
        let text = text.replace("i32.atomic.rmw.cmpxchg", "call $exchange");
        wat::parse_str(format!("{}{helpers}", text.trim_end().strip_suffix(')').unwrap())).unwrap()
    };
    let trial = bake("", THREADED);
    trial.baked(&[Whole]).work_is_gone();
    Trial { input: unshared(&trial.input), output: unshared(&trial.output), ..trial }
        .same("__wasm_call_ctors, next, new, next");
}

#[test]
fn constructors_may_use_the_thread_locals_that_the_start_function_set_up() {
    let fields = THREADED
        .replace("(then ", "(then (global.set $tls (i32.const 132)) ")
        .replace("(i32.const 132) (call $work)", "(global.get $tls) (call $work)");
    let tls = r#"(global $tls (mut i32) (i32.const 0)) (func (export "init_tls") (param i32) (global.set $tls (local.get 0)))"#;
    bake("", &(fields + tls)).baked(&[Whole]).work_is_gone();
}

#[test]
fn what_every_thread_runs_is_not_baked() {
    bake("-O3", &THREADED.replace("__wasm_call_ctors", "__wbindgen_start")).baked(&[Nothing]).stops("every thread");
    bake("-O3", &THREADED.replace("(func $start", "(func $start (drop (call $work))")).baked(&[Nothing; 2]);
    bake("", &THREADED.replace("__wasm_call_ctors", "wizer.initialize")).baked(&[Nothing]).stops("shared memory");
}
