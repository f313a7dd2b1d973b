// Makes a random program of lazy statics, of which some may be baked and many must not be.
//
// A static has a kind of cell and an initializer. Exports read it, change it, peek at it, fill it and empty it.

/** @typedef {(limit: number) => number} Random */

/**
 * How a language spells each part. `n` is the static's number, `x` the export's argument, and every value a `u32`.
 * @typedef {object} Cell
 * @property {(n: number, init: string) => string} declare `init` gives a vector, and so does `tableN()`.
 * @property {(n: number, init: string) => string[]} uses Bodies of exports, besides those that only read the table.
 *
 * @typedef {object} Language
 * @property {string} prelude
 * @property {Cell[]} cells
 * @property {(n: number, index: string) => string} read
 * @property {(n: number, index: string, value: string) => string} write
 * @property {(name: string, body: string) => string} export
 */

/** @type {Language} */
const RUST = {
  prelude: `use std::collections::HashMap;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, Once, OnceLock};
#[link(wasm_import_module = "host")] extern "C" { #[link_name = "log"] fn host_log(value: u32) -> u32; }
type Table = Vec<AtomicU32>;
static STATE: [AtomicU32; 2] = [AtomicU32::new(1), AtomicU32::new(2)];
static COUNT: AtomicU32 = AtomicU32::new(3);
fn log(value: u32) -> u32 { unsafe { host_log(value) } }
fn state(at: u32) -> u32 { STATE[at as usize % 2].load(Relaxed) }
fn set_state(at: u32, value: u32) -> u32 { STATE[at as usize % 2].swap(value, Relaxed) }
fn count() -> u32 { COUNT.fetch_add(1, Relaxed) }
fn reset_count() -> u32 { COUNT.store(3, Relaxed); 0 }
fn fail() -> u32 { if black_box(true) { panic!() } 0 }
fn mapped(seed: u32) -> u32 { (0..9).map(|it| (it, it ^ seed)).collect::<HashMap<_, _>>()[&4] }
fn mix(mut seed: u32) -> u32 { for _ in 0..200 { seed = seed.wrapping_mul(1103515245) ^ seed >> 9 } seed & 0xffff }
fn vector(seed: u32) -> Table { (0..4).map(|it| AtomicU32::new(mix(seed ^ it))).collect() }`,
  cells: [
    {
      declare: (n, init) => `static S${n}: LazyLock<Table> = LazyLock::new(|| ${init});
fn table${n}() -> &'static Table { &S${n} }`,
      uses: (n) => [`black_box(&S${n}).len() as u32`, `[&S${n}, &S${n}][x as usize % 2][0].load(Relaxed)`],
    },
    {
      declare: (n, init) => `static S${n}: OnceLock<Table> = OnceLock::new();
fn table${n}() -> &'static Table { S${n}.get_or_init(|| ${init}) }`,
      uses: (n, init) => [
        `S${n}.get().is_some() as u32`,
        `S${n}.set(vector(x)).is_ok() as u32`,
        `S${n}.set(${init}).is_ok() as u32`,
        `S${n}.get_or_init(|| vector(77))[0].load(Relaxed)`,
        `S${n}.get_or_init(|| vector(x))[0].load(Relaxed)`,
        `let mut ran = 0; S${n}.get_or_init(|| { ran = 1; ${init} }); ran`,
        `let mut ran = 0; black_box(&mut ran); S${n}.get_or_init(|| { ran = 1; ${init} }); *black_box(&ran)`,
        `if S${n}.get().is_none() { log(1); } table${n}().len() as u32`,
      ],
    },
    {
      declare: (n, init) => `static mut S${n}: OnceLock<&'static Table> = OnceLock::new();
fn table${n}() -> &'static Table { unsafe { S${n}.get_or_init(|| Box::leak(Box::new(${init}))) } }`,
      uses: (n) => [
        `unsafe { S${n}.take().is_some() as u32 }`,
        `table${n}(); unsafe { S${n}.take(); } 0`,
        `table${n}(); unsafe { black_box(vec![&mut S${n}])[0].take(); } 0`,
      ],
    },
    {
      declare: (n, init) => `static S${n}: Once = Once::new();
static mut V${n}: Table = Vec::new();
fn table${n}() -> &'static Table { unsafe { S${n}.call_once(|| V${n} = ${init}); &V${n} } }`,
      uses: (n) => [`S${n}.is_completed() as u32`, `unsafe { V${n}.len() as u32 }`, `S${n}.call_once(|| ()); 0`],
    },
    {
      declare: (n, init) => `thread_local!(static S${n}: &'static Table = Box::leak(Box::new(${init})));
fn table${n}() -> &'static Table { S${n}.with(|it| *it) }`,
      uses: (n) => [`S${n}.with(|it| it.len() as u32 + x)`],
    },
    {
      declare: (
        n,
        init,
      ) => `static S${n}: LazyLock<Mutex<&'static Table>> = LazyLock::new(|| Mutex::new(Box::leak(Box::new(${init}))));
fn table${n}() -> &'static Table { *S${n}.lock().unwrap() }`,
      uses: (n) => [`*S${n}.lock().unwrap() = Box::leak(Box::new(vector(x))); 0`],
    },
  ],
  read: (n, index) => `table${n}()[(${index}) as usize % 4].load(Relaxed)`,
  write: (n, index, value) => `table${n}()[(${index}) as usize % 4].swap(${value}, Relaxed)`,
  export: (name, body) => `#[no_mangle] pub extern "C" fn ${name}(x: u32) -> u32 { ${body} }`,
};

/** @type {Language} */
const CPP = {
  prelude: `#include <cstdlib>
#include <utility>
#include <vector>
typedef unsigned u32;
typedef std::vector<u32> Table;
extern "C" __attribute__((import_module("host"), import_name("log"))) u32 host_log(u32);
#define log host_log
static u32 STATE[2] = {1, 2}, COUNT = 3;
static u32 state(u32 at) { return STATE[at % 2]; }
static u32 set_state(u32 at, u32 value) { return std::exchange(STATE[at % 2], value); }
static u32 count() { return COUNT++; }
static u32 reset_count() { COUNT = 3; return 0; }
static u32 fail() { volatile bool fails = true; if (fails) __builtin_trap(); return 0; }
__attribute__((noinline)) static void hide(void* it) { asm volatile("" : : "r"(it) : "memory"); }
static u32 mix(u32 seed) { for (int i = 0; i < 200; i++) seed = seed * 1103515245 ^ seed >> 9; return seed & 0xffff; }
static u32 mapped(u32 seed) { u32* it = (u32*)calloc(9, 4); hide(it); seed ^= it[4]; free(it); return seed; }
static Table vector(u32 seed) { Table it; for (u32 i = 0; i < 4; i++) it.push_back(mix(seed ^ i)); return it; }`,
  cells: [
    {
      declare: (n, init) => `static Table& table${n}() { static Table S${n} = ${init}; return S${n}; }`,
      uses: (n) => [`(table${n}() = vector(x), 0)`],
    },
    {
      declare: (n, init) => `static u32* table${n}(u32 x = 0, u32* ran = nullptr) {
  static Table* S${n} = new Table(x ? vector(x) : (ran ? *ran = 1 : 0, ${init}));
  return S${n}->data();
}`,
      uses: (n) => [`table${n}(x)[0]`, `({ u32 ran = 0; hide(&ran); table${n}(0, &ran); hide(&ran); ran; })`],
    },
    {
      declare: (n, init) => `static Table* S${n};
static Table& table${n}() { if (!S${n}) S${n} = new Table(${init}); return *S${n}; }`,
      uses: (n, init) => [
        `S${n} != nullptr`,
        `(S${n} = nullptr, 0)`,
        `(table${n}(), S${n} = nullptr, 0)`,
        `S${n} ? 0 : (S${n} = new Table(${init}), 1)`,
        `({ if (!S${n}) S${n} = new Table(vector(77)); (*S${n})[0]; })`,
      ],
    },
    {
      declare: (n, init) => `static bool S${n};
static u32 V${n}[4];
static void fill${n}() { Table it = ${init}; for (int i = 0; i < 4; i++) V${n}[i] = it[i]; }
static u32* table${n}() { if (!S${n}) { fill${n}(); S${n} = true; } return V${n}; }`,
      uses: (n) => [
        `V${n}[x % 4]`,
        `V${n}[x % 4] = x`,
        `(table${n}(), S${n} = false)`,
        `({ if (x % 2) table${n}(); V${n}[1]; })`,
        `({ u32 ran = 0; if (!S${n}) { fill${n}(); S${n} = true; ran = 1; } ran + x; })`,
        `({ u32 ran = 0; hide(&ran); if (!S${n}) { fill${n}(); S${n} = true; ran = 1; } hide(&ran); ran; })`,
        `({ u32 ran; if (S${n}) ran = 0; else { fill${n}(); S${n} = true; ran = 1; } hide(&ran); ran; })`,
        `({ u32 sum = 0; for (u32 i = 0; i < x; i++) sum += table${n}()[i % 4]; sum; })`,
      ],
    },
  ],
  read: (n, index) => `table${n}()[(${index}) % 4]`,
  write: (n, index, value) => `std::exchange(table${n}()[(${index}) % 4], ${value})`,
  export: (name, body) => `extern "C" __attribute__((export_name("${name}"))) u32 ${name}(u32 x) { return ${body}; }`,
};

/** @param {"rs" | "cpp"} extension @param {Random} below */
export function generate(extension, below) {
  const language = extension === "rs" ? RUST : CPP;
  /** @template T @param {T[]} choices */
  const pick = (choices) => choices[below(choices.length)];
  const [lines, bodies] = [[language.prelude], /** @type {string[]} */ ([])];
  const count = 2 + below(5);
  for (let n = 0; n < count; n++) {
    const other = below(n);
    const hazards = ["state(0)", "count()", "reset_count()", "set_state(1, 2)", "log(5)", "fail()"];
    const nested = n > 0 ? [language.read(other, "1"), language.read(other, "2"), language.write(other, "1", "9")] : [];
    const harmless = [`${below(1000)}`, `mapped(${below(1000)})`];
    const seed = pick(pick([harmless, harmless, hazards, nested.length ? nested : harmless]));
    const [cell, init] = [pick(language.cells), `vector(${n} ^ ${seed})`];
    lines.push(cell.declare(n, init));
    if (below(5) > 0) bodies.push(language.read(n, "x"));
    if (below(4) === 0) bodies.push(language.write(n, "x", "x"));
    if (below(4) === 0) bodies.push(`${language.read(n, "x")} ^ ${language.read(below(n + 1), "x + 1")}`);
    if (below(2) === 0) bodies.push(pick(cell.uses(n, init)));
  }
  for (const body of ["state(x)", "set_state(x, x)", "count()", "mapped(x)"]) if (below(3) > 0) bodies.push(body);
  bodies.push(language.read(count - 1, "x"));
  return [...lines, ...bodies.map((body, index) => language.export(`f${index}`, body))].join("\n");
}
