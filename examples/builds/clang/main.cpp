// A WASI command, whose constructors compile a pattern.
#include <cstdio>
#include <regex>

const std::regex version("v([0-9]+)\\.([0-9]+)");

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    std::cmatch parts;
    if (std::regex_match(argv[i], parts, version)) {
      std::printf("major %s, minor %s\n", parts.str(1).c_str(), parts.str(2).c_str());
    } else {
      std::printf("%s is no version\n", argv[i]);
    }
  }
}
