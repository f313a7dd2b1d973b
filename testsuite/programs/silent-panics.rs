// Nothing prints a panic, so its message goes. The traps stay, and so does what was done before each.
// gone: never shown
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    safe fn number(value: i32);
}

#[derive(Debug)]
#[allow(dead_code)]
struct Failure(Vec<i32>, &'static str);

static CALLS: AtomicI32 = AtomicI32::new(0);

#[unsafe(export_name = "wizer.initialize")]
pub extern "C" fn initialize() {}

#[unsafe(no_mangle)]
pub extern "C" fn check(round: i32) {
    number(CALLS.fetch_add(1, Relaxed));
    number(std::thread::panicking().into());
    number(format!("{round:03}").len() as i32);
    let outcome = if round == 1 { Err(Failure(vec![round], "")) } else { Ok(round) };
    number(outcome.expect("never shown"));
}
