//! Lazy statics. Each test has one, whose guard is at 1024 and whose value is at 1028, and an object at 1040 besides.

mod choice;
mod observers;
mod shapes;

use crate::linked::linker::link;
use wasm_preexec::{LazyStatic, Level, Optimized, Options, optimize};

/// The usual slow path.
const FORCE: &str = "(if (i32.eqz (i32.load8_u (i32.const 1024)))
    (then (i32.store (i32.const 1028) (call $slowly (i32.const 1))) (i32.store8 (i32.const 1024) (i32.const 1))))";
const VALUE: &str = "(i32.load (i32.const 1028))";

const ENTANGLED: &str = "shares variables or control flow with the rest of get";
const OWN_MEMORY: &str = r#"(memory (export "memory") 1)"#;

fn module_text(memory: &str, items: &str) -> String {
    format!(
        r#"(module
            (import "host" "show" (func $show (param i32)))
            {memory}
            (table 120 funcref)
            (global $sp (mut i32) (i32.const 8192))
            (data $bss.guard (i32.const 1024) "\00")
            (data $bss.value (i32.const 1028) "\00\00\00\00")
            (data $data.other (i32.const 1040) "\07\00\00\00")
            (func $slowly (param $seed i32) (result i32) (local $step i32)
                (loop $again
                    (local.set $seed (i32.xor (i32.mul (local.get $seed) (i32.const 31)) (local.get $step)))
                    (br_if $again (i32.ne (local.tee $step (i32.add (local.get $step) (i32.const 1))) (i32.const 99))))
                (local.get $seed))
            {items})"#
    )
}

fn linked(items: &str) -> Vec<u8> {
    link(&module_text(OWN_MEMORY, items))
}

/// An export that takes a number `$x` and gives one.
fn export(name: &str, body: &str) -> String {
    format!(r#"(func ${name} (export "{name}") (param $x i32) (result i32) (local $a i32) (local $b i32) {body})"#)
}

/// The export `get`, which forces the static with `force` and reads it.
fn getter(force: &str) -> String {
    export("get", &format!("{force} {VALUE}"))
}

/// The usual slow path with another initializer.
fn forcing_with(initializer: &str) -> String {
    FORCE.replace("(call $slowly (i32.const 1))", initializer)
}

/// Gives `body` a frame of 32 bytes at `$a`.
fn in_frame(body: &str) -> String {
    format!(
        "(global.set $sp (local.tee $a (i32.sub (global.get $sp) (i32.const 32))))
        {body}
        (global.set $sp (i32.add (local.get $a) (i32.const 32)))"
    )
}

/// What the host sees of the calls, with nothing for a trap.
fn transcript(module: &wasmi::Module, calls: &[&str]) -> Vec<Option<i32>> {
    let (mut store, mut imports) =
        (wasmi::Store::new(module.engine(), Vec::new()), wasmi::Linker::new(module.engine()));
    let show = |mut caller: wasmi::Caller<Vec<Option<i32>>>, value: i32| caller.data_mut().push(Some(value));
    imports.func_wrap("host", "show", show).unwrap();
    let memory = wasmi::Memory::new(&mut store, wasmi::MemoryType::new(1, None)).unwrap();
    imports.define("host", "memory", memory).unwrap();
    let instance = imports.instantiate_and_start(&mut store, module).unwrap();
    for (name, argument) in calls.iter().zip(2..) {
        let result = instance.get_typed_func::<i32, i32>(&store, name).unwrap().call(&mut store, argument);
        store.data_mut().push(result.ok());
    }
    store.into_data()
}

/// The transcripts of all ways to make three calls.
fn behaviour(bytes: &[u8]) -> Vec<Vec<Option<i32>>> {
    let module = wasmi::Module::new(&wasmi::Engine::default(), bytes).unwrap();
    let mut names: Vec<_> = module.exports().filter(|it| it.ty().func().is_some()).map(|it| it.name()).collect();
    names.sort_unstable();
    let count = names.len();
    let calls = |order: usize| [order, order / count, order / count / count].map(|digit| names[digit % count]);
    (0..count.pow(3)).map(|order| transcript(&module, &calls(order))).collect()
}

#[track_caller]
fn optimized(input: &[u8], options: &Options) -> Optimized {
    let output = optimize(input, options).unwrap();
    assert_eq!(output.report.memory.ignored_relocations, None);
    assert_eq!(behaviour(&output.bytes), behaviour(input), "{}", testsuite::text(&output.bytes));
    output
}

/// These bake whatever saves time.
fn for_speed() -> Options {
    Options { level: Level::StartUp, debug_info: true, ..Options::default() }
}

#[track_caller]
fn named<'a>(output: &'a Optimized, name: &str) -> &'a LazyStatic {
    let statics = &output.report.preexec.lazy_statics;
    statics.iter().find(|it| it.name == name).unwrap_or_else(|| panic!("{name} is not among {statics:?}"))
}

#[track_caller]
fn assert_baked(items: &[&str]) -> Optimized {
    let output = optimized(&linked(&items.concat()), &for_speed());
    assert!(named(&output, "guard").baked, "{:?}", named(&output, "guard").stop);
    output
}

#[track_caller]
fn assert_left(items: &[&str], reason: &str) {
    let output = optimized(&linked(&items.concat()), &for_speed());
    assert_eq!(named(&output, "guard").stop.as_ref().map(|stop| &stop.reason[..]), Some(reason));
}
