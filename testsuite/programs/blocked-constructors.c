// The first constructor reads the clock. Later ones are baked only if they share nothing with it, however indirectly.
// gone: hashed by an independent constructor
#include "host.h"
#include <stdlib.h>
#include <string.h>
#include <wasi/api.h>

#define CONSTRUCTOR(order) __attribute__((constructor(order))) NOINLINE static void constructor##order(void)

static __wasi_timestamp_t started, later;
static int *volatile clock_side, *volatile other_side, *volatile independent;
static volatile int dependent, through_heap, second_hand;

CONSTRUCTOR(101) { clock_side = other_side = calloc(1, sizeof(int)); }
CONSTRUCTOR(102) {
  free(OPAQUE(malloc(100)));
  *clock_side = __wasi_clock_time_get(0, 0, &started) + 40;
}
CONSTRUCTOR(103) { dependent = started + 1; }
CONSTRUCTOR(104) { through_heap = *other_side + 2; }
CONSTRUCTOR(105) { (void)__wasi_clock_time_get(0, 0, &later); }
NOINLINE static int elapsed(void) { return later - started; }
CONSTRUCTOR(106) {
  // It can reach the clock's state, but does not.
  if (OPAQUE(0)) show(elapsed());
  independent = calloc(1, sizeof(int));
  static const char *volatile rest = "hashed by an independent constructor";
  for (; *rest; rest++) *independent += strlen(rest) * *rest;
}
CONSTRUCTOR(107) { second_hand = dependent + 3; }

EXPORT(check) void check(void) {
  show(started), show(later), show(dependent), show(through_heap), show(second_hand), show(*independent);
}
