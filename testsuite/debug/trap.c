// `run(n)` traps on the line that is marked `trap n`.
#include <stdio.h>
#include <string.h>

struct reading {
  int total;
  int count;
};

static int squares[16];
// Only start-up reads this.
int offsets[4] = {1, 2, 3, 4};

__attribute__((constructor)) static void fill_squares(void) {
  for (int i = 0; i < 16; i++) squares[i] = i * i + offsets[i % 4];
}

static int mean(const struct reading *reading) {
  return reading->total / reading->count; // trap 0
}

__attribute__((noinline)) static int peek(const volatile int *address) {
  return *address + 1; // trap 1
}

__attribute__((export_name("run"))) int run(int n) {
  char text[32];
  snprintf(text, sizeof text, "%d", n);
  struct reading reading = {squares[strlen(text)], n};
  int result = mean(&reading);
  if (n == 1) result += peek((const int *)(0x7ffffff0u * (unsigned)n));
  if (n == 2) __builtin_trap(); // trap 2
  return result + squares[n & 15];
}
