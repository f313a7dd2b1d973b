// Pointers that move within an aligned object because only their low byte is stored.
#include "host.h"
#include <string.h>

static _Alignas(256) unsigned char page[256];
static unsigned char *cursor = page;
// The compiler narrows this to a store of one byte.
NOINLINE void seek(unsigned char **pointer, unsigned char at) {
  *pointer = (unsigned char *)(((uintptr_t)*pointer & ~(uintptr_t)255) | at);
}
NOINLINE void put(unsigned char **pointer, int value) { **pointer = value; }

static _Alignas(256) const int squares[64] = {0, 1, 4, 9, 16, 25};
static union {
  const int *at;
  unsigned char low;
} square = {squares};
NOINLINE void choose_square(int index) { square.low = 4 * index; }

static _Alignas(256) const int cubes[64] = {0, 1, 8, 27, 64, 125};
static const int *cube = cubes;
NOINLINE void patch(void *to, const void *from, int length) { memcpy(to, from, length); }

static _Alignas(256) const int primes[64] = {2, 3, 5, 7, 11, 13};
static const int *chosen[2] = {primes, primes};
NOINLINE int prime(int which) { return *chosen[which]; }

EXPORT(check) void check(int round) {
  seek(&cursor, round + 4);
  put(&cursor, 7);
  show(page[5]);

  choose_square(round + 2);
  show(*square.at);

  unsigned char low = 4 * (round + 2);
  patch(&cube, &low, round > 0);
  show(*cube);

  *(unsigned char *)&chosen[1] = low;
  show(prime(round & 1));
}
