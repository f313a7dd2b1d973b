// The fast path reads what the slow path left in the frame, one turn earlier.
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

EXPORT(check) void check(int round) {
  if (round == 0) run_once(OPAQUE(2));
}
