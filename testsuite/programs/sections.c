// Nothing names the entries of a section: the program walks from its start to its end.
#include "host.h"

struct Command { const char *name; int (*run)(int); int runs; };
#define COMMAND(name, expression) \
  static int name(int x) { return expression; } \
  __attribute__((section("commands"), used, retain)) static struct Command name##_entry = {#name, name, 0};
COMMAND(twice, 2 * x) COMMAND(square, x * x) COMMAND(negate, -x)

extern struct Command __start_commands[], __stop_commands[];

STARTUP static void count(void) {
  for (struct Command *each = __start_commands; each < __stop_commands; each++) each->runs = 10;
}

EXPORT(check) void check(int round) {
  for (struct Command *each = __start_commands; each < __stop_commands; each++) {
    say(each->name);
    show(each->run(round + 3) + each->runs++);
  }
  show(square_entry.runs);
}
