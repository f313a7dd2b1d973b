// Prints integers through streams with every mix of flags, and no floating-point number.
// gone: -0X+0X 0X-0x+0x 0x
#include "host.h"
#include <iomanip>
#include <sstream>

template <class Char> static void print(int round) {
  using ios = std::ios_base;
  for (int mix = 0; mix < 24; mix++) {
    std::basic_ostringstream<Char> out;
    out.flags((mix % 3 == 0 ? ios::dec : mix % 3 == 1 ? ios::oct : ios::hex) | (mix / 3 & 1 ? ios::showpos : 0) |
              (mix / 3 & 2 ? ios::showbase : 0) | (mix / 3 & 4 ? ios::uppercase : 0));
    for (long long value : {0LL, -171LL * round, 0xABCDEF0123LL + round})
      out << int(value) << unsigned(value) << std::setw(20) << value << (unsigned long long)value << bool(value);
    out << (void *)(uintptr_t)(4000 * round);
    auto text = out.str();
    say(std::string(text.begin(), text.end()).c_str());
  }
}

EXPORT(check) void check(int round) {
  print<char>(round);
  print<wchar_t>(round);
}
