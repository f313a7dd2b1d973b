// The destructor of `tokens` is registered while `open`'s result is still in the frame, and after a blocked constructor.
#include "host.h"
#include <time.h>

NOINLINE static int now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_nsec;
}
int started, total, seed = 3;
__attribute__((constructor(200))) static void first() { started = now(); }

struct Token {
  ~Token() { say("bye"); }
};
struct Scope {
  long long sum;
  NOINLINE ~Scope() { total = sum + now(); }
};
NOINLINE Scope open(int step) {
  int sum = 0;
  for (int turn = 0; turn < OPAQUE(5000); turn++) sum += step;
  return Scope{sum};
}
struct Holder {
  int first;
  const Token (&tokens)[2];
};
Holder holder{(int)open(seed).sum, {Token{}, Token{}}};

EXPORT(check) void check(int) {
  show(total);
  show(holder.first);
  show(started);
}
