// Only prints, so Emscripten's file system is in the plain build just for std::cin, which the optimizer removes.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <iostream>

static void report(const char* call, long result) {
  std::cerr << call << ": " << result << ", errno " << (result < 0 ? errno : 0) << std::endl;
}

int main() {
  std::cout << "before" << '\0' << "after\n\némeu \xff\xc3\n" << "a line to be refused\n";
#ifdef ASKS_TERMINAL
  report("isatty", isatty(1));
#endif
  for (int fd : {0, 1, 3}) {
    report("write", write(fd, "partial", 7));
    report("lseek", lseek(fd, 0, SEEK_CUR));
  }
  report("close", close(0));
  report("close again", close(0));
  report("lseek when closed", lseek(0, 0, SEEK_CUR));
  std::cout << "left in libc's buffer";
  std::cerr << "left in the terminal";
}
