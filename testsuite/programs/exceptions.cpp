// Addresses travel in exceptions, at start-up and after it, and handlers make virtual calls and writes.
// exceptions: -fwasm-exceptions
// skip: PIC
// link: -Wl,-mllvm,-wasm-enable-eh,-mllvm,-exception-model=wasm
#include "host.h"

// The least runtime that `catch (...)` needs.
static void *in_flight;
extern "C" {
void *__cxa_allocate_exception(unsigned long size) { return new char[size]; }
NOINLINE void __cxa_throw(void *exception, void *, void *(*)(void *)) { __builtin_wasm_throw(0, exception); }
NOINLINE void *__cxa_begin_catch(void *exception) noexcept { return in_flight = exception; }
void __cxa_end_catch() {}
}

struct Error {
  const char *text;
  int *counter;
  Error(const char *text, int *counter) : text(text), counter(counter) {}
  virtual const char *what() { return text; }
};
struct Cleanup {
  int *counter;
  ~Cleanup() { ++*counter; }
};

static int unwound, caught, first, second;
static Error *from_startup;

NOINLINE static void fail(const char *text) {
  Cleanup cleanup{&unwound};
  if (text) throw Error(text, &caught);
}

STARTUP static void start() {
  try {
    fail("thrown at start-up");
  } catch (...) {
    from_startup = static_cast<Error *>(in_flight);
  }
}

EXPORT(check) void check(int round) {
  show(unwound), show(caught), show(first), show(second);
  say(from_startup->what());
  int *chosen = &first;
  try {
    fail(round == 1 ? "early" : nullptr);
    chosen = &second;
    fail("late");
  } catch (...) {
    ++*chosen;
    ++*static_cast<Error *>(in_flight)->counter;
    say(static_cast<Error *>(in_flight)->what());
  }
}
