// A block that is reached only by its distance from another, which is just so far away that the two share a tag.
#include "host.h"
#include <stdlib.h>
#include <string.h>

static struct {
  uintptr_t name;
  char data[512 * 1024 - 16];
} *record;

STARTUP static void start(void) {
  record = malloc(sizeof *record);
  char *name = strcpy(malloc(32), "hello");
  record->name = (uintptr_t)name - (uintptr_t)record;
}

EXPORT(check) void check(int round) { say((char *)((uintptr_t)record + record->name)); }
