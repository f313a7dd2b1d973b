// Trait objects and closures that start-up boxed, one `OnceLock` that stays set and one that is reset.
// gone: the finished initializer
use std::collections::HashMap;
use std::hint::black_box;
use std::sync::{LazyLock, Mutex, OnceLock};

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    #[link_name = "number"]
    safe fn show(value: usize);
}

trait Shape: Send + Sync {
    fn area(&self) -> usize;
    fn name(&self) -> &'static str {
        "some shape"
    }
}
struct Square(usize);
struct Dot;
impl Shape for Square {
    fn area(&self) -> usize {
        self.0 * self.0
    }
    fn name(&self) -> &'static str {
        "square"
    }
}
impl Shape for Dot {
    fn area(&self) -> usize {
        0
    }
}

type Action = Box<dyn Fn(usize) -> usize + Send + Sync>;

static SHAPES: LazyLock<HashMap<&str, Box<dyn Shape>>> =
    LazyLock::new(|| HashMap::from([("square", Box::new(Square(3)) as Box<dyn Shape>), ("dot", Box::new(Dot))]));
static ACTIONS: LazyLock<Vec<Action>> = LazyLock::new(|| vec![Box::new(|x| x + 1), Box::new(usize::isqrt)]);
static NEVER_FORCED: LazyLock<usize> = LazyLock::new(|| black_box("forced at run time").len());
static FINISHED: LazyLock<usize> = LazyLock::new(|| sum(black_box("the finished initializer")));
static RESET: Mutex<OnceLock<usize>> = Mutex::new(OnceLock::new());

fn sum(text: &str) -> usize {
    text.bytes().map(usize::from).sum()
}

#[unsafe(export_name = "wizer.initialize")]
pub extern "C" fn initialize() {
    black_box((SHAPES.len(), ACTIONS.len(), *FINISHED));
    RESET.lock().unwrap().get_or_init(|| 100);
}

#[unsafe(no_mangle)]
pub extern "C" fn check(round: usize) {
    let shape = &SHAPES[["square", "dot"][round % 2]];
    [shape.area(), sum(shape.name()), ACTIONS[round % 2](16), *NEVER_FORCED, *FINISHED].into_iter().for_each(|x| show(x));
    let mut cell = RESET.lock().unwrap();
    show(*cell.get_or_init(|| round));
    if round == 0 {
        cell.take();
    }
}
