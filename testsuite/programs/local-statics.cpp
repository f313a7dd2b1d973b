// One guard is finished at start-up, and one is not. A third is reset by hand.
// gone: the warm initializer
#include "host.h"
#include <map>
#include <string>

NOINLINE static std::map<int, int> lengths(const char *text) {
  std::map<int, int> counts;
  for (; *text; text++) counts[*text]++;
  return counts;
}
NOINLINE static const std::map<int, int> &warm() {
  static const auto counts = lengths("the warm initializer");
  return counts;
}
NOINLINE static const std::map<int, int> &cold() {
  static const auto counts = lengths("the cold one");
  return counts;
}

static bool is_ready;
static int generation;
NOINLINE static int resettable() {
  if (!is_ready) is_ready = true, generation++;
  return generation;
}

STARTUP static void warm_up() { warm(), resettable(); }

EXPORT(check) void check(int round) {
  show(warm().at('i')), show(cold().at('o')), show(resettable());
  if (round == 1) is_ready = false;
}
