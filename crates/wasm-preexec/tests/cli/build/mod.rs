//! `wasm-preexec build`, and what it needs of the optimizer. `.ci/builds` tries the real toolchains.

mod bindgen;
mod emcc;
#[cfg(unix)]
mod wrapper;

use crate::*;

fn read(bytes: &[u8]) -> ir::Module {
    ir::read(bytes, ir::ReadOptions::default()).unwrap()
}

/// The example as a link without `--emit-relocs` gives it.
fn plain_units() -> Vec<u8> {
    let mut bytes = UNITS[..8].to_vec();
    for section in wasm_preexec::size::sections(UNITS) {
        if section.name != "linking" && !section.name.starts_with("reloc.") {
            bytes.extend(&UNITS[section.range]);
        }
    }
    bytes
}

/// Converts between some units, of which the last is unknown.
fn conversions(module: &[u8]) -> Vec<u64> {
    let engine = wasmi::Engine::default();
    let store = &mut wasmi::Store::new(&engine, ());
    let instance = wasmi::Instance::new(&mut *store, &wasmi::Module::new(&engine, module).unwrap(), &[]).unwrap();
    instance.get_typed_func::<(), ()>(&*store, "_initialize").unwrap().call(&mut *store, ()).unwrap();
    let names = instance.get_typed_func::<(), u32>(&*store, "names").unwrap().call(&mut *store, ()).unwrap();
    let convert = instance.get_typed_func::<(f64, u32, u32), f64>(&*store, "convert").unwrap();
    let memory = instance.get_memory(&*store, "memory").unwrap();
    let mut results = Vec::new();
    for (from, to) in [("mph", "knot"), ("knot", "mph"), ("mph", "none")] {
        memory.write(&mut *store, names as usize, format!("{from}{to}").as_bytes()).unwrap();
        results.push(convert.call(&mut *store, (60.0, from.len() as u32, to.len() as u32)).unwrap().to_bits());
    }
    results
}
