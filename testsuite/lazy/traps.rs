//! Statics of which the program can tell when they were forced.
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

#[link(wasm_import_module = "host")]
extern "C" {
    #[link_name = "log"]
    fn host_log(value: u32) -> u32;
}

macro_rules! exports {
    ($($name:ident($x:tt) $body:block)*) => {$(
        #[no_mangle]
        extern "C" fn $name($x: u32) -> u32 $body
    )*};
}

#[inline(never)]
fn slowly(seed: u32) -> u32 {
    (0..500).fold(seed, |sum, step| sum.rotate_left(5).wrapping_mul(31) ^ step) & 0xFFFF
}

static SETTING: AtomicU32 = AtomicU32::new(1);
static COUNTER: AtomicU32 = AtomicU32::new(0);
static FLAG: AtomicU32 = AtomicU32::new(0);

// left: READS
static READS: LazyLock<u32> = LazyLock::new(|| slowly(SETTING.load(Relaxed)));
// left: COUNTS
static COUNTS: LazyLock<u32> = LazyLock::new(|| slowly(COUNTER.fetch_add(1, Relaxed)));
/// It stores the value that is there at first.
// left: CLEARS
static CLEARS: LazyLock<u32> = LazyLock::new(|| (FLAG.store(0, Relaxed), slowly(1)).1);
// left: LOGS
static LOGS: LazyLock<u32> = LazyLock::new(|| slowly(unsafe { host_log(2) }));
// left: PANICS
static PANICS: LazyLock<u32> = LazyLock::new(|| slowly(3) / black_box(0));
// left: PAGES
static PAGES: LazyLock<u32> = LazyLock::new(|| slowly(std::arch::wasm32::memory_size(0) as u32) & 0x10000);
// left: PEEKED
static PEEKED: OnceLock<u32> = OnceLock::new();
// left: SET
static SET: OnceLock<u32> = OnceLock::new();
// left: SET_ONCE
static SET_ONCE: OnceLock<u32> = OnceLock::new();
// left: TWO_WAYS
static TWO_WAYS: OnceLock<u32> = OnceLock::new();
// left: FROM_CALLER
static FROM_CALLER: OnceLock<u32> = OnceLock::new();
// left: TELLS
static TELLS: OnceLock<u32> = OnceLock::new();
// left: TELLS_IN_FRAME
static TELLS_IN_FRAME: OnceLock<u32> = OnceLock::new();

// baked: SHARED
static SHARED: LazyLock<Arc<AtomicU32>> = LazyLock::new(|| Arc::new(slowly(4).into()));
// left: READS_HEAP
static READS_HEAP: LazyLock<u32> = LazyLock::new(|| slowly(SHARED.load(Relaxed)));
// baked: REGISTRY
static REGISTRY: LazyLock<Mutex<Vec<u32>>> = LazyLock::new(|| Mutex::new(vec![slowly(5)]));
// left: REGISTERS
static REGISTERS: LazyLock<u32> = LazyLock::new(|| (REGISTRY.lock().unwrap().push(1), slowly(6)).1);

/// It may be baked, but its initializer must stay.
static mut EMPTIED: OnceLock<Box<u32>> = OnceLock::new();
fn emptied() -> &'static mut u32 {
    unsafe {
        EMPTIED.get_or_init(|| Box::new(slowly(7)));
        EMPTIED.get_mut().unwrap()
    }
}

exports! {
    set(x) { SETTING.store(x, Relaxed); FLAG.swap(x, Relaxed) + COUNTER.load(Relaxed) }
    reads(_) { *READS }
    counts(_) { *COUNTS }
    clears(_) { *CLEARS }
    logs(_) { *LOGS }
    panics(_) { *PANICS }
    pages(_) { *PAGES }
    peeked(_) { *PEEKED.get_or_init(|| slowly(8)) }
    peek(_) { PEEKED.get().is_some().into() }
    or_default(_) { *SET.get_or_init(|| slowly(9)) }
    configure(x) { SET.set(x).is_ok().into() }
    set_once(_) { SET_ONCE.set(5).is_ok().into() }
    one_way(_) { *TWO_WAYS.get_or_init(|| slowly(10)) }
    other_way(_) { *TWO_WAYS.get_or_init(|| slowly(11)) }
    from_caller(x) { *FROM_CALLER.get_or_init(|| slowly(x)) }
    tells(_) { let mut ran = 0; TELLS.get_or_init(|| { ran = 1; slowly(12) }); ran }
    tells_in_frame(_) {
        let mut ran = 0;
        black_box(&mut ran);
        TELLS_IN_FRAME.get_or_init(|| { ran = 1; slowly(13) });
        *black_box(&ran)
    }
    share(x) { SHARED.swap(x, Relaxed) }
    reads_heap(_) { *READS_HEAP }
    registered(_) { REGISTRY.lock().unwrap().len() as u32 }
    registers(_) { *REGISTERS }
    bump(x) { *emptied() += x; *emptied() }
    empty(_) { emptied(); unsafe { black_box(vec![&mut EMPTIED])[0].take() }; 0 }
}
