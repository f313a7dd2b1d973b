//! The host, in wasmi.

use super::host::*;
use crate::chance::Chance;
use crate::{CALLBACK, SNAPSHOT};
use fastrand::Rng;
use rustc_hash::FxBuildHasher;
use std::fmt::Write;
use std::hash::BuildHasher;
use wasmi::{
    AsContextMut, Caller, Config, Error, Extern, ExternRef, ExternType, F32, F64, Func, Global, Instance, Memory,
    Nullable, Ref, Store, StoreLimits, StoreLimitsBuilder, Table, TrapCode, Val, ValType,
};

/// What one call of the input may use. The output gets a multiple, since a smaller program may do more.
const FUEL: u64 = 100_000;
const OUTPUT_ALLOWANCE: u64 = 20;
const MAX_MEMORY_BYTES: usize = 1 << 28;

struct Host {
    lines: Vec<String>,
    rng: Rng,
    /// The items that the host can reach.
    shared: Vec<Extern>,
    callback: Option<Func>,
    limits: StoreLimits,
}

pub fn run(calls: &Calls, input: &[u8], output: &[u8]) -> (Transcript, Transcript) {
    let mut config = Config::default();
    config.consume_fuel(true).wasm_custom_page_sizes(true).wasm_wide_arithmetic(true).wasm_relaxed_simd(false);
    // Lazy translation would charge fuel.
    config.compilation_mode(wasmi::CompilationMode::Eager);
    let engine = wasmi::Engine::new(&config);
    let compile = |bytes| wasmi::Module::new(&engine, bytes).map_err(|error| error.to_string());
    let (input, output) = (compile(input), compile(output));
    let run = |module: &Result<_, String>, fuel| transcribe(input.as_ref()?, module.as_ref()?, calls, fuel);
    (run(&input, FUEL), run(&output, FUEL * OUTPUT_ALLOWANCE))
}

/// The host offers what `input` imports, whatever `module` takes of it.
fn transcribe(input: &wasmi::Module, module: &wasmi::Module, calls: &Calls, fuel: u64) -> Transcript {
    let limits = StoreLimitsBuilder::new().memory_size(MAX_MEMORY_BYTES).build();
    let host = Host { lines: Vec::new(), rng: Rng::with_seed(0), shared: Vec::new(), callback: None, limits };
    let mut store = Store::new(module.engine(), host);
    store.limiter(|host| &mut host.limits);
    let mut offered = Vec::new();
    for import in input.imports() {
        let item = provide(&mut store, import.name(), import.ty()).map_err(|error| error.to_string())?;
        offered.push(((import.module(), import.name()), item));
    }
    let take = |import: wasmi::ImportType| {
        let offer = offered.iter().find(|(name, _)| *name == (import.module(), import.name()));
        offer.map(|&(_, item)| item).ok_or(format!("it has a new import, {}", import.name()))
    };
    let imports = module.imports().map(take).collect::<Result<Vec<_>, _>>()?;
    if drive(&mut store, module, &imports, calls, fuel).is_err() {
        store.data_mut().lines.push(EXHAUSTED.into());
    }
    Ok(store.into_data().lines)
}

/// Fails when a limit is hit.
fn drive(
    store: &mut Store<Host>,
    module: &wasmi::Module,
    imports: &[Extern],
    calls: &Calls,
    fuel: u64,
) -> Result<(), Error> {
    store.set_fuel(fuel)?;
    let Some(instance) = unless_trapped(Instance::new(&mut *store, module, imports))? else {
        note(store, "instantiation traps".into(), &[], usize::MAX);
        return Ok(());
    };
    let mut exports: Vec<_> =
        instance.exports(&*store).map(|export| (export.name().to_owned(), export.into_extern())).collect();
    exports.sort_by(|a, b| a.0.cmp(&b.0));
    store.data_mut().callback = instance.get_func(&*store, CALLBACK);
    store.data_mut().shared.extend(exports.iter().map(|&(_, item)| item));
    store.data_mut().lines.push(exports.iter().fold("exports".into(), |line, (name, _)| line + " " + name));

    let call_and_note = |store: &mut Store<Host>, name: &str, func: Option<Func>| {
        store.set_fuel(fuel)?;
        match func.map(|func| unless_trapped(call(&mut *store, func))).transpose()?.flatten() {
            Some(results) => note(store, format!("{name} returns"), &results, usize::MAX),
            None => note(store, format!("{name} traps"), &[], usize::MAX),
        }
        Result::<_, Error>::Ok(())
    };
    if !calls.entries.contains(&SNAPSHOT) {
        meddle(&mut *store, 0);
    }
    for name in &calls.entries {
        call_and_note(store, name, instance.get_func(&*store, name))?;
    }
    note(&mut *store, "started".into(), &[], usize::MAX);
    for &(name, seed) in &calls.others {
        store.data_mut().rng.seed(seed.into());
        call_and_note(store, name, instance.get_func(&*store, name))?;
        meddle(&mut *store, BYTES_IN_REACH);
    }
    for table in store.data().shared.clone().into_iter().filter_map(Extern::into_table) {
        for slot in 0..table.size(&*store).min(8) {
            if let Some(Ref::Func(Nullable::Val(func))) = table.get(&*store, slot) {
                call_and_note(store, &format!("slot {slot}"), Some(func))?;
            }
        }
    }
    Ok(())
}

/// Any trap is as good as another, but a limit ends the run.
fn unless_trapped<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if matches!(error.as_trap_code(), Some(TrapCode::OutOfFuel | TrapCode::StackOverflow)) => Err(error),
        _ => Ok(result.ok()),
    }
}

fn call(mut store: impl AsContextMut<Data = Host>, func: Func) -> Result<Vec<Val>, Error> {
    let ty = func.ty(&store);
    let arguments: Vec<_> = ty.params().iter().map(|&ty| make_up(&mut store, ty)).collect();
    let mut results: Vec<_> = ty.results().iter().map(|&ty| Val::default_for_ty(ty)).collect();
    func.call(store, &arguments, &mut results)?;
    Ok(results)
}

fn provide(store: &mut Store<Host>, name: &str, ty: &ExternType) -> Result<Extern, Error> {
    let item = match ty {
        ExternType::Func(ty) => return Ok(import_func(store, name.into(), ty.clone()).into()),
        ExternType::Table(ty) => Table::new(&mut *store, *ty, Ref::null(ty.element()))?.into(),
        ExternType::Global(ty) => {
            let value = make_up(&mut *store, ty.content());
            Global::new(&mut *store, value, ty.mutability()).into()
        }
        ExternType::Memory(ty) => {
            let memory = Memory::new(&mut *store, *ty)?;
            memory.data_mut(&mut *store).fill(0xa5);
            memory.into()
        }
    };
    store.data_mut().shared.push(item);
    Ok(item)
}

fn import_func(store: &mut Store<Host>, name: String, ty: wasmi::FuncType) -> Func {
    Func::new(store, ty.clone(), move |mut caller: Caller<Host>, arguments, results| {
        note(&mut caller, format!("import {name}"), arguments, BYTES_IN_VIEW);
        meddle(&mut caller, BYTES_IN_REACH);
        if let Some(callback) = caller.data_mut().callback.take_if(|_| name == CALLBACK) {
            let outcome = call(&mut caller, callback);
            caller.data_mut().callback = Some(callback);
            note(&mut caller, "the callback returns".into(), &outcome?, 0);
        }
        for (result, &ty) in results.iter_mut().zip(ty.results()) {
            *result = make_up(&mut caller, ty);
        }
        Ok(())
    })
}

fn make_up(mut store: impl AsContextMut<Data = Host>, ty: ValType) -> Val {
    let mut store = store.as_context_mut();
    let rng = &mut store.data_mut().rng;
    match ty {
        ValType::I32 => Val::I32(rng.integer() as i32),
        ValType::I64 => Val::I64(rng.integer()),
        ValType::F32 => Val::F32(F32::from_float(rng.float() as f32)),
        ValType::F64 => Val::F64(F64::from_float(rng.float())),
        ValType::V128 => Val::V128(rng.u128(..).into()),
        ValType::ExternRef if rng.bool() => Val::ExternRef(Nullable::Val(ExternRef::new(store, ()))),
        ValType::ExternRef | ValType::FuncRef => Val::default_for_ty(ty),
    }
}

/// Sometimes changes the globals that the module shares, and one of the first `bytes` of its memories.
fn meddle(mut store: impl AsContextMut<Data = Host>, bytes: usize) {
    let mut store = store.as_context_mut();
    for index in 0..store.data().shared.len() {
        let Host { shared, rng, .. } = store.data_mut();
        let (item, at, byte) = (shared[index], rng.usize(..BYTES_IN_REACH), rng.u8(..));
        match item {
            _ if !rng.one_in(3) => {}
            Extern::Memory(memory) if at < bytes => {
                memory.data_mut(&mut store).get_mut(at).into_iter().for_each(|old| *old = byte)
            }
            Extern::Global(global) if global.ty(&store).mutability().is_mut() => {
                let ty = global.ty(&store).content();
                let value = make_up(&mut store, ty);
                global.set(&mut store, value).expect("the value has the global's type");
            }
            _ => {}
        }
    }
}

/// Writes down an event with its values, and the shared state with this many bytes of each memory.
fn note(mut store: impl AsContextMut<Data = Host>, mut line: String, values: &[Val], bytes: usize) {
    let mut store = store.as_context_mut();
    values.iter().for_each(|value| show(&mut line, value));
    line += " |";
    for item in &store.data().shared {
        match item {
            Extern::Func(_) => {}
            Extern::Global(global) => show(&mut line, &global.get(&store)),
            Extern::Memory(memory) => {
                let data = memory.data(&store);
                let hash = FxBuildHasher.hash_one(&data[..bytes.min(data.len())]);
                _ = write!(line, " memory[{}]#{:x}", data.len(), hash as u32);
            }
            Extern::Table(table) => {
                let is_null = |slot| table.get(&store, slot).is_some_and(|entry| entry.is_null());
                line += " table:";
                line.extend((0..table.size(&store).min(100)).map(|slot| if is_null(slot) { '-' } else { '*' }));
            }
        }
    }
    store.data_mut().lines.push(line);
}

fn show(line: &mut String, value: &Val) {
    _ = match value {
        Val::I32(value) => write!(line, " {value}"),
        Val::I64(value) => write!(line, " {value}L"),
        Val::F32(value) => write!(line, " f32:{:#x}", value.to_bits()),
        Val::F64(value) => write!(line, " f64:{:#x}", value.to_bits()),
        Val::V128(value) => write!(line, " v128:{:#x}", value.as_u128()),
        Val::FuncRef(Nullable::Null) | Val::ExternRef(Nullable::Null) => write!(line, " null"),
        Val::FuncRef(_) | Val::ExternRef(_) => write!(line, " ref"),
    };
}
