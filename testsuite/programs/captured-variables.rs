// Slow paths that read or assign a variable of their caller's, which lies in the frame among their own temporaries.
use std::cell::{Cell, OnceCell, RefCell};
use std::hint::black_box;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{LazyLock, Once};

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    #[link_name = "number"]
    safe fn show(value: i32);
}

#[inline(never)]
fn work() -> i32 {
    black_box((0..black_box(500)).fold(1i32, |hash, step| hash.wrapping_mul(3) ^ step))
}

#[inline(never)]
fn digest(words: &[i32]) -> i32 {
    work();
    black_box(words).iter().sum()
}

#[inline(never)]
fn report(value: &&i32) {
    show(**black_box(value))
}

#[inline(never)]
fn cell_in_thread_local(round: i32) {
    thread_local!(static FIRST: OnceCell<i32> = const { OnceCell::new() });
    let words = [round + 10, 20, 30];
    show(FIRST.with(|cell| *cell.get_or_init(|| digest(&words))));
}

#[inline(never)]
fn flag_in_thread_local(round: i32) {
    thread_local! {
        static READY: Cell<bool> = const { Cell::new(false) };
        static SUM: Cell<i32> = const { Cell::new(0) };
    }
    let words = [round + 10, 20, 30];
    if !READY.get() {
        SUM.set(digest(&words));
        READY.set(true);
    }
    show(SUM.get());
}

struct Noisy(i32);
impl Drop for Noisy {
    fn drop(&mut self) {
        show(self.0)
    }
}

/// `set` passes its value in place of the initializer's.
#[inline(never)]
fn set_before_use(round: i32) {
    thread_local!(static CURRENT: RefCell<Option<Noisy>> = RefCell::new(Some(Noisy(work()))));
    CURRENT.set(Some(Noisy(round)));
    show(CURRENT.with_borrow(|it| it.as_ref().map_or(0, |noisy| noisy.0 + 100)));
}

#[inline(never)]
fn assigned_beside_once(round: i32) {
    static ONCE: Once = Once::new();
    let (warm, cold) = (round + 10, round + 20);
    let mut which = &warm;
    report(&which);
    if !ONCE.is_completed() {
        which = &cold;
        ONCE.call_once(|| _ = (black_box(&which), work()));
    }
    report(&which);
}

#[inline(never)]
fn assigned_beside_own_guard(round: i32) {
    static STATE: AtomicU8 = AtomicU8::new(0);
    #[inline(never)]
    fn set_up(value: &&i32) {
        black_box(value);
        STATE.store(1, Relaxed);
        work();
        STATE.store(black_box(2), Relaxed);
    }
    let (warm, cold) = (round + 10, round + 20);
    let mut which = &warm;
    report(&which);
    if STATE.load(Relaxed) != 2 {
        which = &cold;
        set_up(&which);
    }
    report(&which);
}

#[inline(never)]
fn taken_by_the_closure() {
    static ONCE: Once = Once::new();
    let mut token = Some(&ONCE);
    ONCE.call_once(|| _ = (work(), token.take()));
    show(black_box(&token).is_some().into());
}

/// The compiler merges the test of `get` with that of the force.
#[inline(never)]
fn assigned_beside_lazy_lock(round: i32) {
    static TRIPLES: LazyLock<[i32; 8]> = LazyLock::new(|| std::array::from_fn(|index| black_box(index as i32 * 3)));
    let mut words = [1, 2, 3, round];
    if LazyLock::get(&TRIPLES).is_none() {
        words[1] = 99;
    }
    show(TRIPLES[3]);
    show(digest(&words));
}

#[unsafe(export_name = "wizer.initialize")]
pub extern "C" fn initialize() {}

#[unsafe(no_mangle)]
pub extern "C" fn check(round: i32) {
    cell_in_thread_local(round);
    flag_in_thread_local(round);
    set_before_use(round);
    assigned_beside_once(round);
    assigned_beside_own_guard(round);
    taken_by_the_closure();
    assigned_beside_lazy_lock(round);
}
