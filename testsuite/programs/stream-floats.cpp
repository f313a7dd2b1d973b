// A format that the program itself builds in a frame, and one that a stream builds for a double, are unknown.
#include "host.h"
#include <cstdio>
#include <sstream>

EXPORT(check) void check(int round) {
  std::ostringstream out;
  out << round << ' ' << 1.25 * round << std::scientific << ' ' << 1e10 * round;
  say(out.str().c_str());

  char format[] = "%ld", text[32];
  format[2] = OPAQUE('a');
  snprintf(text, sizeof text, format, 0.5 + round);
  say(text);
}
