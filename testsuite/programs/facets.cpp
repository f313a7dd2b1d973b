// Facets that only a copied locale or a later call asks for, beside those that nothing does.
// gone: September
// skip: LTO
#include "host.h"
#include <locale>
#include <sstream>

struct Grouped : std::numpunct<char> {
  std::string do_grouping() const override { return "\3"; }
};

static const std::locale from_startup = std::locale::classic();

EXPORT(check) void check(int round) {
  std::ostringstream out;
  if (round) out.imbue(std::locale(from_startup, new Grouped));
  out << 1234567 * (round + 1);
  say(out.str().c_str());
  show(std::has_facet<std::collate<wchar_t>>(out.getloc()));
  if (round == 2) show(std::use_facet<std::collate<char>>(out.getloc()).compare("a", "a" + 1, "b", "b" + 1));
}
