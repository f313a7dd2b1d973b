// Constants that equal a trait object's vtable byte for byte, and whose methods are called at other offsets.
use std::hint::black_box;

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    #[link_name = "number"]
    safe fn show(value: usize);
}

trait Job {
    fn add(&self, value: i64) -> usize;
    fn scale(&self, value: f64) -> usize;
}
impl Job for String {
    fn add(&self, value: i64) -> usize {
        self.len() + value as usize
    }
    fn scale(&self, value: f64) -> usize {
        self.len() * value as usize
    }
}

#[repr(C)]
struct Table {
    drop: unsafe fn(*mut String),
    size: usize,
    align: usize,
    add: fn(&String, i64) -> usize,
    scale: fn(&String, f64) -> usize,
}
const TABLE: &Table = &Table {
    drop: std::ptr::drop_in_place::<String>,
    size: size_of::<String>(),
    align: align_of::<String>(),
    add: String::add,
    scale: String::scale,
};

/// Begins one word into a `Table`.
#[repr(C)]
struct Tail([usize; 3], fn(&String, f64) -> usize);
#[repr(C)]
struct Copied([usize; 5], fn(&String, i64) -> usize);

#[unsafe(export_name = "wizer.initialize")]
pub extern "C" fn initialize() {}

#[unsafe(no_mangle)]
pub extern "C" fn check(round: usize) {
    let (table, job) = (*black_box(Box::new(TABLE)), String::from("job"));
    show(black_box(Box::new(Copied([0; 5], table.add))).1(&job, round as i64));

    let tail: &Tail = unsafe { &*std::ptr::from_ref(table).byte_add(size_of::<usize>()).cast() };
    show(black_box(Box::new(tail)).1(&job, round as f64));
}
