// With LTO, aligned boxes are cut from larger blocks unseen, and come to lie where earlier blocks did.
use std::hint::black_box;

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    #[link_name = "number"]
    safe fn show(value: u32);
}

#[repr(align(128))]
struct Wide(#[expect(dead_code)] u32);
#[repr(align(64))]
struct Line(u32);

#[inline(never)]
fn line(value: u32) -> Box<Line> {
    let mut line = Box::new(Line(0));
    unsafe { std::ptr::write_volatile(&mut line.0, value) };
    line
}

#[unsafe(no_mangle)]
pub extern "C" fn _initialize() {
    for words in 1..400 {
        let _padding = black_box(vec![0u8; 8 * words]);
        drop(black_box(Box::new(Wide(1))));
    }
    let lines = [line(11), line(22), line(33)];
    show(0);
    for line in lines {
        show(line.0);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn check(_: u32) {}
