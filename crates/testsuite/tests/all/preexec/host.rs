//! A host that follows a script.
//!
//! Steps are separated by commas: `f 1 2` calls an export, `g=5` sets an exported global, `memory 16 5` sets a word, and `new` makes another
//! instance with the same imports. Imported functions return 1, 2, 3 and so on. An imported memory is a page larger
//! than it has to be, and its first 64 bytes are not blank.

use std::hash::BuildHasher;
use wasmi::{
    Caller, Engine, Extern, ExternType, Func, Global, Instance, Memory, MemoryType, Module, Store, Val, ValType,
};

#[derive(Default)]
pub struct Transcript {
    /// Every call in either direction, with a hash of the memory in view.
    pub events: Vec<String>,
    pub answer: String,
    imported_calls: i32,
    memory: Option<Memory>,
}

fn number(ty: ValType, value: i32) -> Val {
    if ty == ValType::I32 { Val::I32(value) } else { Val::default_for_ty(ty) }
}

fn numbers(values: &[Val]) -> String {
    let number = |value: &Val| match value {
        Val::I32(value) => value.to_string(),
        Val::I64(value) => value.to_string(),
        other => format!("{other:?}"),
    };
    values.iter().map(number).collect::<Vec<_>>().join(" ")
}

fn log(mut store: wasmi::StoreContextMut<Transcript>, event: String) {
    // A memory may start at its grown size, so blank pages are left out.
    let hash = |memory: Memory| {
        let pages = memory.data(&store).chunks(4096).enumerate().filter(|(_, page)| *page != [0; 4096]);
        rustc_hash::FxBuildHasher.hash_one(pages.collect::<Vec<_>>())
    };
    let memory = store.data().memory.map(hash);
    store.data_mut().events.push(format!("{event}, memory {memory:x?}"));
}

fn provide(store: &mut Store<Transcript>, name: String, ty: &ExternType) -> Extern {
    use wasmi::AsContextMut;
    match ty {
        ExternType::Func(ty) => Func::new(store, ty.clone(), move |mut caller: Caller<Transcript>, args, results| {
            log(caller.as_context_mut(), format!("import {name} {}", numbers(args)));
            caller.data_mut().imported_calls += 1;
            results.iter_mut().for_each(|result| *result = number(result.ty(), caller.data().imported_calls));
            Ok(())
        })
        .into(),
        ExternType::Memory(ty) => {
            let pages = ty.maximum().map_or(ty.minimum() + 1, |maximum| maximum.min(ty.minimum() + 1));
            let ty = if ty.is_64() {
                MemoryType::new64(pages, ty.maximum())
            } else {
                MemoryType::new(pages as u32, ty.maximum().map(|pages| pages as u32))
            };
            let memory = Memory::new(&mut *store, ty).unwrap();
            memory.data_mut(&mut *store)[..64].fill(0x5A);
            store.data_mut().memory = Some(memory);
            memory.into()
        }
        ExternType::Global(ty) => Global::new(store, number(ty.content(), 256), ty.mutability()).into(),
        ExternType::Table(ty) => wasmi::Table::new(store, *ty, wasmi::Ref::null(ty.element())).unwrap().into(),
    }
}

pub fn run(module: &[u8], script: &str) -> Transcript {
    use wasmi::AsContextMut;
    let engine = Engine::default();
    let module = Module::new(&engine, module).unwrap();
    let mut store = Store::new(&engine, Transcript::default());
    let imports: Vec<_> =
        module.imports().map(|import| provide(&mut store, import.name().into(), import.ty())).collect();
    let mut instance = None;
    for step in ["new"].into_iter().chain(script.split(',').map(str::trim)) {
        let mut words = step.split([' ', '=']);
        let (name, args) = (words.next().unwrap(), words.map(|arg| Val::I32(arg.parse().unwrap())).collect::<Vec<_>>());
        match instance.and_then(|instance: Instance| instance.get_export(&store, name)) {
            Some(Extern::Global(global)) => global.set(&mut store, args[0].clone()).unwrap(),
            Some(Extern::Memory(memory)) => {
                let [address, word] = [0, 1].map(|index| args[index].i32().unwrap());
                memory.write(&mut store, address as usize, &word.to_le_bytes()).unwrap()
            }
            Some(Extern::Func(func)) => {
                let mut results = vec![Val::I32(0); func.ty(&store).results().len()];
                let answer = func.call(&mut store, &args, &mut results).map_or("trap".into(), |()| numbers(&results));
                log(store.as_context_mut(), format!("{step} gives {answer}"));
                store.data_mut().answer = answer;
            }
            _ if name == "new" => {
                let Ok(new) = Instance::new(&mut store, &module, &imports) else { break };
                instance = Some(new);
                store.data_mut().memory = new.get_memory(&store, "memory").or(store.data().memory);
            }
            _ => store.data_mut().answer = "no such export".into(),
        }
    }
    store.into_data()
}
