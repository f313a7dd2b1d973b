// A later turn reads what the slow path left in the frame: on the fast path, or on the slow one after a reset.
#include "host.h"

static int ready;

NOINLINE static void run_once(int turns) {
  volatile int cached;
  for (int turn = 0; turn < turns; turn++) {
    int value = 0;
    if (!ready) {
      for (int step = 0; step < 900; step++) {
        cached = step;
        value = value * 3u + cached;
      }
      cached = value;
      ready = 1;
    } else {
      value = cached;
    }
    show(value);
  }
}

static int is_current, is_filled, total;
NOINLINE static void invalidate(void) { is_current = 0; }
NOINLINE static void update(int *buffer) {
  for (int at = 0; at < OPAQUE(4); at++) {
    if (!is_filled) buffer[at] = at + 7;
    total += buffer[at];
  }
  is_filled = is_current = 1;
}

NOINLINE static void run_with_resets(int turns) {
  int buffer[4];
#pragma nounroll
  do {
    if (!is_current) update(buffer);
    show(total);
    invalidate();
  } while (--turns);
  is_filled = 0;
}

EXPORT(check) void check(int round) {
  run_with_resets(round + 2);
  if (round == 0) run_once(OPAQUE(2));
}
