#include <algorithm>
#include <map>
#include <regex>
#include <sstream>
#include <vector>

__attribute__((export_name("run"))) unsigned run() {
  std::ostringstream log;
  for (unsigned i = 0, state = 1; i < 20000; i++) {
    state = state * 1664525 + 1013904223;
    log << "user" << state % 997 << "@host" << state % 13 << ".test took " << (state >> 20) / 8.0 << " ms\n";
  }
  std::string text = log.str();
  std::regex pattern(R"((\w+)@(\w+)\.test took ([\d.]+))");
  std::map<std::string, double> totals;
  for (std::sregex_iterator match(text.begin(), text.end(), pattern), end; match != end; ++match) {
    totals[match->str(1) + match->str(2)] += std::stod(match->str(3));
  }
  std::vector<std::pair<std::string, double>> ranked(totals.begin(), totals.end());
  std::stable_sort(ranked.begin(), ranked.end(), [](auto &a, auto &b) { return a.second > b.second; });
  unsigned hash = 0;
  for (auto &[name, total] : ranked) hash = hash * 31 + std::hash<std::string>{}(name) + unsigned(total);
  return hash;
}
