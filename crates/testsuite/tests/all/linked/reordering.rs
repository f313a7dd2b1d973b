//! Constructors that move ahead of a blocked one.

use super::linker::link;
use super::start_up::HEAP;
use wasm_preexec::{Level, Options, optimize};

const TURNS: u64 = 900;

/// The first constructor gets a number from WASI, and runs `blocked`. `$work` is what baking can remove.
fn module(items: &str, blocked: &str, later: &str) -> Vec<u8> {
    let word = |name: &str, address: u32| format!(r#"(data $bss.{name} (i32.const {address}) "\00\00\00\00")"#);
    let words = [word("asked", 1024), word("shared", 1028), word("result", 1032), word("pointer", 1036)].concat();
    link(&format!(
        r#"(module
            (import "wasi_snapshot_preview1" "sched_yield" (func $ask (result i32)))
            (import "host" "ask" (func $ask_host (result i32)))
            (memory (export "memory") 1) (table 120 funcref) (global $sp (mut i32) (i32.const 8192))
            (global $other (mut i32) (i32.const 0)) {words} {items}
            (func $work (param $x i32) (result i32) (local $n i32)
              (loop
                (local.set $x (i32.xor (i32.rotl (local.get $x) (i32.const 5)) (i32.const 987654321)))
                (br_if 0 (i32.ne (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const {TURNS}))))
              (local.get $x))
            (func $blocked (i32.store (i32.const 1024) (call $ask)) {blocked})
            (func $_GLOBAL__sub_I_later (local $frame i32) (local $x i32) {later})
            (func $__wasm_call_ctors (export "__wasm_call_ctors") (call $blocked) (call $_GLOBAL__sub_I_later))
            (func (export "state") (result i32 i32 i32 i32)
              (i32.load (i32.const 1024)) (i32.load (i32.const 1028)) (i32.load (i32.const 1032))
              (i32.load (i32.load (i32.const 1036)))))"#
    ))
}

fn state(module: &[u8]) -> (i32, i32, i32, i32) {
    let engine = wasmi::Engine::default();
    let (mut store, mut imports) = (wasmi::Store::new(&engine, ()), wasmi::Linker::new(&engine));
    imports.func_wrap("wasi_snapshot_preview1", "sched_yield", || 41).unwrap();
    let call_back = |mut caller: wasmi::Caller<()>| {
        let state = caller.get_export("state").and_then(wasmi::Extern::into_func).unwrap();
        state.typed::<(), (i32, i32, i32, i32)>(&caller).unwrap().call(&mut caller, ()).unwrap().2
    };
    imports.func_wrap("host", "ask", call_back).unwrap();
    let instance = imports.instantiate_and_start(&mut store, &wasmi::Module::new(&engine, module).unwrap()).unwrap();
    instance.get_typed_func::<(), ()>(&store, "__wasm_call_ctors").unwrap().call(&mut store, ()).unwrap();
    instance.get_typed_func(&store, "state").unwrap().call(&mut store, ()).unwrap()
}

/// Checks the behaviour, and tells whether the work was baked.
#[track_caller]
fn moves(items: &str, blocked: &str, later: &str) -> bool {
    let input = module(items, blocked, later);
    let output = optimize(&input, &Options { level: Level::StartUp, ..Options::default() }).unwrap();
    let text = testsuite::text(&output.bytes);
    assert_eq!(output.report.memory.ignored_relocations, None);
    assert_eq!(state(&output.bytes), state(&input), "{text}");
    output.report.preexec.entries.last().unwrap().instructions > TURNS
}

fn work_on(value: &str) -> String {
    format!("(i32.store (i32.const 1032) (call $work {value}))")
}

const ASKED: &str = "(i32.load (i32.const 1024))";
const SHARED: &str = "(i32.load (i32.const 1028))";

#[test]
fn independent_work_moves_and_may_read_what_the_blocked_one_only_reads() {
    assert!(moves("", "", &work_on("(i32.const 1)")));
    assert!(moves("", &format!("(i32.store (i32.const 1024) (i32.add {ASKED} {SHARED}))"), &work_on(SHARED)));
}

#[test]
fn work_stays_behind_whatever_it_depends_on() {
    let set_shared = format!("(i32.store (i32.const 1028) {ASKED})");
    let setter = format!("(elem (i32.const 100) $set) (func $set {set_shared})");
    let holder = |word: &str| format!(r#"(data $data.holder (i32.const 1040) "{word}")"#);
    for (items, blocked, value) in [
        ("", set_shared.as_str(), SHARED),
        ("", &format!("(global.set $other {ASKED})"), "(global.get $other)"),
        (
            "",
            &format!("(i32.store (i32.const 30000) {ASKED})"),
            "(i32.store (i32.const 29996) (i32.const 0)) (i32.load (i32.const 30000))",
        ),
        (&holder(r"\04\04\00\00"), &format!("(i32.store (i32.load (i32.const 1040)) {ASKED})"), SHARED),
        (&(holder(r"\64\00\00\00") + &setter), "(call_indirect (i32.load (i32.const 1040)))", SHARED),
    ] {
        assert!(!moves(items, blocked, &work_on(&format!("(block (result i32) {value})"))), "{blocked}");
    }
}

#[test]
fn an_indirect_call_finds_only_the_slots_that_are_reached() {
    let items = format!(
        r#"(elem (i32.const 100) $idle $set) (func $idle) (func $set (i32.store (i32.const 1028) {ASKED}))
        (data $data.holder (i32.const 1040) "\64\00\00\00") (data $data.other (i32.const 1044) "\65\00\00\00")
        (func (export "later") (call_indirect (i32.load (i32.const 1044))))"#
    );
    assert!(moves(&items, "(call_indirect (i32.load (i32.const 1040)))", &work_on(SHARED)));
}

#[test]
fn work_stays_behind_whatever_would_see_it() {
    let work = work_on("(i32.const 1)");
    assert!(!moves("", "(i32.store (i32.const 1028) (i32.add (call $ask) (i32.load (i32.const 1032))))", &work));
    assert!(!moves("", "(i32.store (i32.const 1028) (call $ask_host))", &work));
}

#[test]
fn a_wrapper_with_an_allocators_name_has_state_like_any_function() {
    let items = format!(
        r#"(data $bss._gm_ (i32.const 1040) "\00\00\00\00")
        (func $malloc (param i32) (result i32) (i32.store (i32.const 1040) (i32.const 1)) (i32.add (local.get 0) {SHARED}))"#
    );
    let blocked = format!("(i32.store (i32.const 1028) {ASKED})");
    assert!(!moves(&items, &blocked, &work_on("(call $malloc (i32.const 8))")));
}

#[test]
fn a_function_is_divided_unless_a_local_or_the_frame_joins_the_parts() {
    let ask = "(i32.store (i32.const 1028) (call $ask))";
    assert!(moves("", "", &format!("{ask} {} {ask}", work_on("(i32.const 1)"))));
    assert!(!moves("", "", &format!("(local.set $x (call $ask)) {}", work_on("(local.get $x)"))));
    let skips = format!("(block (br_if 0 (call $ask)) {})", work_on("(i32.const 1)"));
    assert!(!moves("", "", &skips));
    let may_trap =
        format!("(block (br_if 0 (i32.eqz (call $ask))) {} (return)) (unreachable)", work_on("(i32.const 1)"));
    assert!(moves("", "", &may_trap));
    assert!(!moves(
        "",
        "",
        &in_frame(&format!("(i32.store (local.get $frame) (call $ask)) {}", work_on("(i32.load (local.get $frame))")))
    ));
}

fn in_frame(code: &str) -> String {
    format!(
        "(global.set $sp (local.tee $frame (i32.sub (global.get $sp) (i32.const 16)))) {code}
        (global.set $sp (i32.add (local.get $frame) (i32.const 16)))"
    )
}

#[test]
fn destructors_are_registered_in_their_order_and_do_not_end_the_use_of_the_frame() {
    // The list of destructors is a number with a digit for each.
    let items = format!(
        "(func $__cxa_atexit (param i32)
          (i32.store (i32.const 1028) (i32.add (i32.mul {SHARED} (i32.const 10)) (local.get 0))))"
    );
    let register = |digit: u32| format!("(call $__cxa_atexit (i32.const {digit}))");
    let later = |first: &str, input: &str| format!("{first} {} {} {}", register(2), work_on(input), register(3));
    assert!(moves(&items, &register(1), &later("", "(i32.const 7)")));
    let through_frame = later("(i32.store (local.get $frame) (call $ask))", "(i32.load (local.get $frame))");
    assert!(!moves(&items, &register(1), &in_frame(&through_frame)));
}

#[test]
fn a_block_is_not_freed_ahead_of_a_blocked_reader() {
    let allocates =
        "(call $lay_out) (i32.store (i32.const 1036) (i32.const 9064)) (i32.store (i32.const 9064) (i32.const 77))";
    let items = format!("{HEAP} (func $first {allocates}) (start $first)");
    let blocked = "(i32.store (i32.const 1028) (i32.add (call $ask) (i32.load (i32.load (i32.const 1036)))))
        (i32.store (i32.const 1036) (i32.sub (call $ask) (i32.const 41)))";
    // The block and the free chunk before it join the top.
    let frees = "(i32.store (i32.const 2012) (i32.const 9016)) (i32.store (i32.const 2016) (i32.const 136))
        (i32.store (i32.const 9020) (i32.const 137))";
    assert!(moves(&items, blocked, &work_on("(i32.const 1)")));
    assert!(!moves(&items, blocked, &work_on(&format!("(block (result i32) {frees} (i32.const 1))"))));
}

#[test]
fn an_address_in_disguise_counts_only_for_the_steps_after_it() {
    let hide = "(i32.store (i32.const 1040) (i32.xor (i32.const 1028) (i32.const 7)))";
    let cell = r#"(data $bss.cell (i32.const 1040) "\00\00\00\00")"#;
    assert!(moves(
        cell,
        "",
        &work_on(&format!("(block (result i32) {hide} (i32.store (i32.const 1028) (i32.const 1)) {SHARED})"))
    ));
    let hidden_first = format!("{cell} (func $first {hide}) (start $first)");
    let blocked = format!("(i32.store (i32.xor (i32.load (i32.const 1040)) (i32.const 7)) {ASKED})");
    assert!(!moves(&hidden_first, &blocked, &work_on(SHARED)));
}
