// Trait objects that are boxed at run time, beside constants of the program's own that have a vtable's layout.
// option: --trust-rust-vtables
// gone: a method that nobody calls
use std::fmt::Debug;
use std::hint::black_box;

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    #[link_name = "number"]
    safe fn show(value: usize);
}

trait Named: Debug {
    fn name(&self) -> usize;
}
trait Sized2d {
    fn width(&self) -> usize;
    fn height(&self) -> usize {
        self.width() + 1
    }
}
trait Shape: Named + Sized2d {
    fn area(&self) -> usize;
    fn scaled(&self, _: f32, _: f64) -> usize {
        sum(black_box("a method that nobody calls"))
    }
}

macro_rules! shape {
    ($name:ident, $number:literal) => {
        #[derive(Debug)]
        struct $name(Box<usize>);
        impl Named for $name {
            fn name(&self) -> usize {
                $number
            }
        }
        impl Sized2d for $name {
            fn width(&self) -> usize {
                *self.0 + $number
            }
        }
        impl Shape for $name {
            fn area(&self) -> usize {
                *self.0 * $number
            }
        }
    };
}
shape!(Square, 10);
shape!(Circle, 20);

trait Gauge {
    fn read(&self, scale: f32, bias: f64) -> usize;
}
impl Gauge for usize {
    fn read(&self, scale: f32, bias: f64) -> usize {
        self * scale as usize + bias as usize
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Table {
    drop: Option<fn()>,
    size: usize,
    align: usize,
    run: fn(i64) -> usize,
}
const TABLES: [&Table; 2] = [
    &Table { drop: None, size: 8, align: 4, run: double },
    &Table { drop: None, size: 8, align: 4, run: triple },
];
#[repr(C)]
struct Copied([usize; 5], fn(i64) -> usize);

#[derive(Clone, Copy)]
struct Range {
    min: u32,
    max: u32,
    step: u32,
    scale: Option<fn(f32) -> f32>,
}
const PERCENT: Range = Range { min: 0, max: 100, step: 1, scale: Some(|x| x / 100.0) };
const VOLUME: Range = Range { min: 0, max: 64, step: 2, scale: Some(|x| x * x) };

fn double(value: i64) -> usize {
    2 * value as usize
}
fn triple(value: i64) -> usize {
    3 * value as usize
}

fn sum(text: &str) -> usize {
    text.bytes().map(usize::from).sum()
}

/// The compiler may pass the method in place of the vtable, or choose between two offsets.
#[inline(never)]
fn side(shape: &dyn Sized2d, is_width: bool) -> usize {
    if is_width { shape.width() } else { shape.height() }
}

#[unsafe(export_name = "wizer.initialize")]
pub extern "C" fn initialize() {}

#[unsafe(no_mangle)]
pub extern "C" fn check(round: usize) {
    let shapes: Vec<Box<dyn Shape>> = black_box(vec![Box::new(Square(round.into())), Box::new(Circle(round.into()))]);
    for shape in &shapes {
        let described = format!("{:?} {:?}", shape, Some(&**shape as &dyn Debug));
        [shape.area(), shape.name(), side(&**shape, round == 1), sum(&described)].into_iter().for_each(|it| show(it));
    }
    show(black_box(Box::new(round) as Box<dyn Gauge>).read(2.0, 3.0));

    let table = **black_box(Box::new(TABLES[round % 2]));
    show(black_box(Box::new(Copied([0; 5], table.run))).1(7));

    let (label, range) = *black_box(Box::new((String::from("slider"), *black_box([&PERCENT, &VOLUME][round % 2]))));
    let slider = black_box(Box::new((label, range)));
    show(slider.1.scale.map_or(0, |scale| scale(300.0) as u32 + range.min + range.max + range.step) as usize);
}
