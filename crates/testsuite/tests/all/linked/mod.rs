//! Seeing through memory. Objects lie from address 1024 on, and table slots from 100 on.

mod constants;
pub(crate) mod linker;
mod liveness;
mod partial;
mod points_to;
mod reading;
mod reordering;
mod start_up;

use wasm_preexec::{Level, Optimized, Options, optimize};

fn linked(items: &str) -> Vec<u8> {
    linker::link(&format!(
        r#"(module
            (import "host" "show" (func $show (param i32)))
            (import "host" "bump" (func $bump (param i32)))
            (memory (export "memory") 1)
            (table 120 funcref)
            (global $sp (mut i32) (i32.const 8192))
            {items})"#
    ))
}

const TRAPPED: i32 = i32::MIN;

/// What the module shows when the host calls `_initialize`, and then `check` three times.
fn transcript(module: &[u8]) -> Vec<i32> {
    let engine = wasmi::Engine::default();
    let (mut store, mut imports) = (wasmi::Store::new(&engine, Vec::new()), wasmi::Linker::new(&engine));
    imports
        .func_wrap("host", "show", |mut caller: wasmi::Caller<Vec<i32>>, value: i32| caller.data_mut().push(value))
        .unwrap();
    let bump = |mut caller: wasmi::Caller<Vec<i32>>, address: u32| {
        let memory = caller.get_export("memory").and_then(wasmi::Extern::into_memory).unwrap();
        memory.data_mut(&mut caller)[address as usize] += 1;
    };
    imports.func_wrap("host", "bump", bump).unwrap();
    let instance = imports.instantiate_and_start(&mut store, &wasmi::Module::new(&engine, module).unwrap()).unwrap();
    if let Ok(initialize) = instance.get_typed_func::<(), ()>(&store, "_initialize") {
        initialize.call(&mut store, ()).unwrap();
    }
    for round in 0..3 {
        if instance.get_typed_func::<i32, ()>(&store, "check").unwrap().call(&mut store, round).is_err() {
            store.data_mut().push(TRAPPED);
        }
    }
    store.into_data()
}

/// Optimizes in full, checks the behaviour, and gives the result of baking all of start-up and seeing through memory.
#[track_caller]
fn optimized(input: &[u8]) -> Optimized {
    optimized_with(Options::default(), input)
}

#[track_caller]
fn optimized_with(options: Options, input: &[u8]) -> Optimized {
    let expected = transcript(input);
    assert!(expected.iter().any(|&shown| shown != TRAPPED));
    let steps = ["preexec", "see-through", "dce"].map(|step| step.parse().unwrap()).to_vec();
    let all_baked = Options { level: Level::Speed, debug_info: true, ..options.clone() };
    let [_, _, last] = [options, all_baked.clone(), Options { passes: Some(steps), ..all_baked }].map(|options| {
        let output = optimize(input, &options).unwrap();
        assert_eq!(transcript(&output.bytes), expected, "{}", testsuite::text(&output.bytes));
        output
    });
    last
}

/// Checks that the module behaves the same, and that no name or data that holds `gone` is left.
#[track_caller]
fn check(items: &str) -> String {
    check_with(Options::default(), items)
}

#[track_caller]
fn check_with(options: Options, items: &str) -> String {
    let output = optimized_with(options, &linked(items));
    assert_eq!(output.report.memory.ignored_relocations, None);
    let text = testsuite::text(&output.bytes);
    assert!(!text.contains("gone"), "{text}");
    text
}
