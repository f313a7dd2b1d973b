//! Each kind of cell in the standard library, used so that nobody can tell when it was forced.
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, Once, OnceLock};

#[inline(never)]
fn steps(mut n: u32) -> u32 {
    let mut steps = 0;
    while n > 1 {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

fn table(first: u32) -> Vec<u32> {
    (first..first + 30).map(steps).collect()
}

// baked: PLAIN
static PLAIN: LazyLock<Vec<u32>> = LazyLock::new(|| table(10));
#[no_mangle]
extern "C" fn plain(x: usize) -> u32 {
    PLAIN[x]
}

/// The frame is in use by the time that the static is forced.
#[no_mangle]
extern "C" fn plain_in_a_loop(x: usize) -> usize {
    (0..x).map(|at| format!("{at}:{}", PLAIN[at]).len()).sum()
}

// baked: LOCKED
static LOCKED: LazyLock<Mutex<HashMap<u32, u32>>> = LazyLock::new(|| Mutex::new((0..).zip(table(20)).collect()));
#[no_mangle]
extern "C" fn locked(x: u32) -> u32 {
    let mut map = LOCKED.lock().unwrap();
    let entry = map.entry(7 * x).or_default();
    *entry += 1;
    *entry
}

#[no_mangle]
extern "C" fn another_map(x: u32) -> u32 {
    (0..=x).map(|key| (key, key + 1)).collect::<HashMap<_, _>>()[&x]
}

#[no_mangle]
extern "C" fn once_lock(x: usize) -> u32 {
    // baked: CELL
    static CELL: OnceLock<Vec<u32>> = OnceLock::new();
    CELL.get_or_init(|| table(30))[x]
}

#[no_mangle]
extern "C" fn once(x: usize) -> u32 {
    // baked: ONCE, unless O0
    static ONCE: Once = Once::new();
    static mut FILLED: Vec<u32> = Vec::new();
    ONCE.call_once(|| unsafe { FILLED = table(40) });
    unsafe { (&FILLED)[x] }
}

// baked: LOCAL, unless O0
thread_local!(static LOCAL: RefCell<Vec<u32>> = RefCell::new(table(50)));
#[no_mangle]
extern "C" fn thread_local(x: usize) -> u32 {
    LOCAL.with_borrow_mut(|table| table.remove(x))
}

// baked: INNER
static INNER: LazyLock<Vec<u32>> = LazyLock::new(|| table(60));
// baked: OUTER
static OUTER: LazyLock<Vec<u32>> = LazyLock::new(|| INNER.iter().copied().map(steps).collect());
#[no_mangle]
extern "C" fn nested(x: usize) -> u32 {
    OUTER[x]
}

// baked: SCALE
static SCALE: LazyLock<u32> = LazyLock::new(|| table(70).iter().sum());
// baked: SCALED, unless O0
static SCALED: LazyLock<Vec<u32>> = LazyLock::new(|| table(*SCALE));
#[no_mangle]
extern "C" fn scale(x: u32) -> u32 {
    *SCALE + x
}
#[no_mangle]
extern "C" fn scaled(x: usize) -> u32 {
    SCALED[x]
}

// baked: INLINED
static INLINED: LazyLock<[u32; 5]> = LazyLock::new(|| [80, 81, 82, 83, 84].map(steps));
/// The only use of the only static of its type, so that all of the force may be inlined into a frame that is in use.
#[no_mangle]
extern "C" fn inlined(x: usize) -> usize {
    let text = format!("{x}");
    format!("{text}{}", INLINED[x % 5]).len()
}
