// Each thread instantiates the module on one memory, which a baked static would set back or be missing from.
// flags: -matomics -mbulk-memory -fno-threadsafe-statics
// link: -nostdlib -Wl,--no-entry,--shared-memory,--import-memory,--initial-memory=262144,--max-memory=262144

#define EXPORT(name) extern "C" __attribute__((export_name(#name))) unsigned name(unsigned x)

__attribute__((noinline)) static unsigned slowly(unsigned seed) {
  for (volatile unsigned step = 0; step < 500; step = step + 1) seed = (seed * 31 ^ step) & 0xFFFF;
  return seed;
}

extern "C" void __wasm_init_tls(void*);
extern "C" __attribute__((export_name("_enter_thread"))) void enter_thread() {
  alignas(16) static char storage[64];
  __wasm_init_tls(storage);
}

EXPORT(in_common) {
  // left: common
  static unsigned common = slowly(1);
  return common += x;
}

EXPORT(for_each_thread) {
  // left: own
  thread_local unsigned own = slowly(2);
  return own += x;
}

// left: state
static unsigned state, value;
EXPORT(elected) {
  unsigned expected = 0;
  if (__atomic_compare_exchange_n(&state, &expected, 1, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) value = slowly(3);
  return value += x;
}
