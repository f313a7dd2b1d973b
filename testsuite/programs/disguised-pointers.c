// Start-up leaves pointers that no scan for addresses would recognize. Each is the only way to its target.
// gone: only start-up reads this
#include "host.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TARGET(name) static const char name[] __attribute__((aligned(8))) = "the " #name " target"
TARGET(tagged); TARGET(unaligned); TARGET(before); TARGET(past); TARGET(far); TARGET(minuend); TARGET(subtrahend);
TARGET(xored); TARGET(negated); TARGET(shifted); TARGET(halves); TARGET(bytes); TARGET(boxed); TARGET(converted);
TARGET(printed); TARGET(multiplied); TARGET(on_heap); TARGET(packed); TARGET(chosen); TARGET(left); TARGET(right);

static volatile uintptr_t words[12];
static struct __attribute__((packed)) { char pad; const char *pointer; } odd;
static volatile uint16_t low, high;
static volatile uint8_t reversed[4];
static volatile union { double number; uint64_t bits; } box, box_copy;
static volatile double as_double;
static volatile uint64_t pair;
static char digits[16];
static const char **cell;
static int length;

#define ADDRESS(name) OPAQUE((uintptr_t)name)

STARTUP static void disguise(void) {
  words[0] = ADDRESS(tagged) | 3;
  odd.pointer = OPAQUE(&unaligned[0]);
  words[1] = ADDRESS(before) - 40;
  words[2] = ADDRESS(past) + sizeof past;
  words[3] = ADDRESS(far) + 0x12345678;
  words[4] = ADDRESS(minuend) - ADDRESS(subtrahend);
  words[5] = ADDRESS(xored) ^ 0x5a5a5a5a;
  words[6] = ~ADDRESS(negated);
  words[7] = ADDRESS(shifted) >> 3;
  words[8] = ADDRESS(multiplied) * 3;
  words[9] = OPAQUE(1) ? ADDRESS(chosen) : 0;
  words[10] = ADDRESS(left) ^ ADDRESS(right);
  low = ADDRESS(halves), high = ADDRESS(halves) >> 16;
  for (int i = 0; i < 4; i++) reversed[3 - i] = ADDRESS(bytes) >> 8 * i;
  box.bits = 0x7ff8000000000000 | ADDRESS(boxed);
  box_copy.number = box.number, box.bits = 0;
  as_double = ADDRESS(converted);
  pair = (uint64_t)ADDRESS(packed) << 32 | 7;
  snprintf(digits, sizeof digits, "%lx", ADDRESS(printed));
  cell = malloc(sizeof *cell), *cell = on_heap;
  length = strlen(OPAQUE(&"only start-up reads this"[0]));
}

static void at(uintptr_t address) { say((const char *)address); }

EXPORT(check) void check(void) {
  at(words[0] & ~3);
  say(odd.pointer);
  at(words[1] + 40);
  at(words[2] - sizeof past);
  at(words[3] - 0x12345678);
  at(ADDRESS(subtrahend) + words[4]);
  at(words[5] ^ 0x5a5a5a5a);
  at(~words[6]);
  at(words[7] << 3);
  at(words[8] / 3);
  at(words[9]);
  at(words[10] ^ ADDRESS(right));
  at(low | (uintptr_t)high << 16);
  at(reversed[3] | reversed[2] << 8 | reversed[1] << 16 | (uintptr_t)reversed[0] << 24);
  at(box_copy.bits);
  at(as_double);
  at(pair >> 32);
  at(strtoul(digits, 0, 16));
  say(*cell);
  show(length);
}
