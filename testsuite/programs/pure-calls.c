// Only the first two calls can be replaced by their results.
// gone: only summed
#include "host.h"

static int counter;

NOINLINE static void add(int *sum, int value) { *sum = *sum * 31 + value; }
NOINLINE int hash(const char *text) {
  int sum = 0;
  while (*text) add(&sum, *text++);
  return sum;
}
NOINLINE const char *after_space(const char *text) {
  while (*text++ != ' ') {}
  return text;
}
NOINLINE uintptr_t disguised(const char *text, int factor) { return (uintptr_t)text * factor; }
NOINLINE int reads(int by) { return counter + by; }
NOINLINE int writes(int by) { return counter += by; }
NOINLINE uintptr_t stack_depth(void) {
  volatile int local = 0;
  return OPAQUE((uintptr_t)&local);
}
NOINLINE int is_deeper(uintptr_t than) {
  volatile char room[64] = {0};
  return (stack_depth() < than) + room[0];
}

EXPORT(check) void check(void) {
  show(hash("only summed"));
  say(after_space("the tail"));
  say((const char *)(disguised("multiplied", 5) / OPAQUE(5)));
  show(reads(1)), show(writes(2)), show(is_deeper(stack_depth()));
}
