// A specialization of `num_put` whose name differs from libc++'s only in the iterator's traits.
#include "host.h"
#include <cstdio>
#include <sstream>

namespace app {
template <class Char> struct Traits : std::char_traits<Char> {};
}
using Iterator = std::ostreambuf_iterator<char, app::Traits<char>>;

template <> NOINLINE Iterator std::num_put<char, Iterator>::do_put(Iterator out, std::ios_base &stream, char, long value) const {
  char format[] = {'%', '0', char('4' + stream.width()), 'l', 'd', 0}, digits[32];
  snprintf(digits, sizeof digits, format, value);
  say(digits);
  return out;
}

struct Padded : std::num_put<char, Iterator> {
  void print(std::ios_base &stream, long value) const { num_put::do_put(Iterator(nullptr), stream, ' ', value); }
};

EXPORT(check) void check(int round) {
  std::ostringstream stream;
  stream.width(round);
  Padded().print(stream, 42 + round);
}
