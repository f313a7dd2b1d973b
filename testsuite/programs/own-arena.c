// A blocked constructor shares a counter with a later one through memory from `sbrk`, and the break with another.
#include "host.h"
#include <stdlib.h>
#include <unistd.h>
#include <wasi/api.h>

#define CONSTRUCTOR(order) __attribute__((constructor(order))) NOINLINE static void constructor##order(void)

struct {
  int **slots;
} *pool;
int counter;
unsigned hashes[2];
char *low, *high;

static unsigned hash(unsigned value) {
  for (int step = 0; step < 20000; step++) value = value * 31 + step;
  return value;
}

static int now(void) {
  __wasi_timestamp_t time;
  (void)__wasi_clock_time_get(0, 0, &time);
  return time;
}

CONSTRUCTOR(101) {
  pool = malloc(sizeof *pool);
  pool->slots = sbrk(65536);
  pool->slots[0] = &counter;
}
CONSTRUCTOR(102) { *pool->slots[0] = now() + 4; }
CONSTRUCTOR(103) {
  hashes[0] = hash(counter);
  counter *= 10;
}

CONSTRUCTOR(104) {
  now();
  low = sbrk(0);
}
CONSTRUCTOR(105) {
  static unsigned seed;
  hashes[1] = hash(OPAQUE(seed));
  sbrk(65536);
  high = sbrk(0);
}

EXPORT(check) void check(int round) {
  show(counter);
  show(hashes[0] + hashes[1]);
  show(high - low);
}
