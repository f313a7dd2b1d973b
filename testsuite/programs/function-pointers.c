// Table slots are small integers. Start-up stores them in arrays, in narrow fields, on the heap and with `atexit`.
// gone: overwritten at start-up
#include "host.h"
#include <stdlib.h>

typedef void (*Action)(void);
#define ACTION(name) static void name(void) { say(#name); }
ACTION(first) ACTION(second) ACTION(third) ACTION(in_byte) ACTION(scaled) ACTION(on_heap) ACTION(at_exit) ACTION(copied)
static void replaced(void) { say("overwritten at start-up"); }

static Action const fixed[] = {first, second, third};
static Action const source[] = {copied, copied};
static Action volatile hook = replaced, copy;
static volatile uint8_t narrow;
static volatile uintptr_t times_four;
static Action *list;

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

STARTUP static void install(void) {
  hook = second;
  copy = source[OPAQUE(1)];
  narrow = OPAQUE((uintptr_t)in_byte);
  times_four = OPAQUE((uintptr_t)scaled) * 4;
  list = malloc(sizeof *list), list[0] = on_heap;
  list = realloc(OPAQUE(list), 1000 * sizeof *list);
  // More than the library has room for without the heap.
  for (int i = 0; i < 40; i++) atexit(at_exit);
}

extern void __funcs_on_exit(void);

EXPORT(check) void check(int round) {
  fixed[round % 3]();
  hook(), copy(), list[0]();
  ((Action)(uintptr_t)narrow)();
  ((Action)(times_four / 4))();
  int values[] = {3, round, 1};
  qsort(values, 3, sizeof *values, ascending);
  show(values[0] * 100 + values[1] * 10 + values[2]);
  if (round == 2) __funcs_on_exit();
}
