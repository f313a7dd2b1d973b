// Constructors that fill a table, streams, and both ways to write JavaScript in C++.
#include <emscripten.h>

#include <iostream>
#include <map>
#include <string>

EM_JS(int, length_in_javascript, (const char* text), { return UTF8ToString(text).length; });

const std::map<std::string, int> legs = {{"ant", 6}, {"crab", 10}, {"émeu", 2}};

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    auto found = legs.find(argv[i]);
    std::cout << argv[i] << " has " << length_in_javascript(argv[i]) << " letters" << std::endl;
    EM_ASM({ console.log("and " + $0 + " legs"); }, found == legs.end() ? 0 : found->second);
  }
}
