// A hook that is set only in a later call keeps every message.
use std::ffi::{CString, c_char};

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    safe fn number(value: i32);
    fn text(text: *const c_char);
}

#[derive(Debug)]
#[allow(dead_code)]
struct Failure(Vec<i32>, &'static str);

#[unsafe(export_name = "wizer.initialize")]
pub extern "C" fn initialize() {}

#[unsafe(no_mangle)]
pub extern "C" fn check(round: i32) {
    if round == 1 {
        std::panic::set_hook(Box::new(|info| unsafe { text(CString::new(info.to_string()).unwrap().as_ptr()) }));
    }
    let outcome = if round == 2 { Err(Failure(vec![round], "detail")) } else { Ok(round) };
    number(outcome.expect("shown"));
}
