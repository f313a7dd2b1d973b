// Results that depend on where an object really is.
#include "host.h"

NOINLINE int wraps_above(uintptr_t length) {
  char buffer[16];
  uintptr_t at = OPAQUE((uintptr_t)buffer);
  return OPAQUE(at + length) < at;
}
NOINLINE int wraps_below(uintptr_t length) {
  char buffer[16];
  uintptr_t at = OPAQUE((uintptr_t)buffer);
  return OPAQUE(at - length) > at;
}

// A pointer is kept as 16 bits, and rebuilt from the start of its page.
static int anchor[4], count = 1, *slot;
static uint16_t packed;
NOINLINE void pack(void *pointer) { packed = (uintptr_t)pointer; }
NOINLINE void *unpack(uint16_t low) { return (void *)(((uintptr_t)OPAQUE(&anchor[0]) & ~0xffffu) + low); }

// Start-up copies an address by testing each of its bits, and holds the copy while it waits for the host.
static const int table[4] = {3, 1, 4, 1};
NOINLINE uintptr_t bit_by_bit(uintptr_t address) {
  volatile uintptr_t copy = 0;
  for (uintptr_t bit = 1; bit; bit = OPAQUE(bit << 1))
    if (address & bit) copy = copy | bit;
  return copy;
}
STARTUP static void start(void) {
  const int *copy = (const int *)bit_by_bit((uintptr_t)table);
  show(0);
  show(copy[2]);
}

EXPORT(check) void check(int round) {
  show(wraps_above(0xC0000100u));
  show(wraps_above(16));
  show(wraps_below(1 << 24));

  pack(OPAQUE(&slot));
  *(int **)unpack(packed) = &count;
  ++*slot;
  show(count);
}
