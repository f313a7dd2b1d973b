// Every format is constant, so the conversions that none names can go, and the messages of `%m` with them.
// gone: No such file or directory
#include "host.h"
#include <stdarg.h>
#include <stdio.h>

NOINLINE static void print(const char *format, ...) {
  char text[80];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  say(text);
}

EXPORT(check) void check(int round) {
  print("100%% %-5d|%#llx", round, 255ll);
  print(round ? "%2$ls %1$lc" : "%1$+.3i", 'a' + round, L"wide");
  print("%*.*e", 12, round, 1.5);
}
