// Local statics and hand-written guards, of which the program can tell for some when they were forced.
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#define EXPORT(name) extern "C" __attribute__((export_name(#name))) unsigned name(unsigned x)
#define OPAQUE __attribute__((noinline))
extern "C" __attribute__((import_module("host"), import_name("log"))) unsigned host_log(unsigned);

OPAQUE static unsigned slowly(unsigned seed) {
  for (volatile unsigned step = 0; step < 500; step = step + 1) seed = (seed * 31 ^ step) & 0xFFFF;
  return seed;
}
OPAQUE static void hide(void* it) { asm volatile("" : : "r"(it) : "memory"); }

OPAQUE static std::map<unsigned, std::string>& names() {
  // baked: by_number
  static std::map<unsigned, std::string> by_number{{1, std::to_string(slowly(1))}, {2, std::string(40, 'a')}};
  return by_number;
}
EXPORT(name) { return (names()[x] += 'b').size(); }

OPAQUE static std::vector<unsigned>& shared() {
  // baked: numbers
  static std::vector<unsigned> numbers(4, slowly(2));
  return numbers;
}
EXPORT(share) { return shared()[0] = x; }
EXPORT(reads_heap) {
  // left: from_heap
  static unsigned from_heap = slowly(shared()[0]);
  return from_heap;
}

// baked: has_table
static bool has_table;
static unsigned char table[8];
EXPORT(look_up) {
  if (!has_table) {
    for (unsigned i = 0; i < 8; i++) table[i] = slowly(i);
    has_table = true;
  }
  return table[x]++;
}

// left: has_early
static bool has_early;
static unsigned early;
EXPORT(fill_early) {
  if (!has_early) early = slowly(3), has_early = true;
  return early;
}
EXPORT(read_early) { return early; }

static unsigned setting = 1;
static std::string built(40, 'c');
EXPORT(set) { return built[0] = setting = x; }
EXPORT(reads) {
  // left: from_setting
  static unsigned from_setting = slowly(setting);
  return from_setting;
}
EXPORT(reads_built) {
  // left: from_built
  static unsigned from_built = slowly(built[0]);
  return from_built;
}
EXPORT(takes) {
  // left: from_caller
  static unsigned from_caller = slowly(x);
  return from_caller;
}
EXPORT(takes_from_frame) {
  unsigned local[2] = {x, x};
  hide(local);
  // left: from_frame
  static unsigned from_frame = slowly(local[1]);
  return from_frame;
}
EXPORT(logs) {
  // left: logged
  static unsigned logged = slowly(host_log(4));
  return logged;
}
EXPORT(aborts) {
  // left: never
  static unsigned never = slowly(5) < 0x10000 ? (abort(), 0) : 1;
  return never;
}
EXPORT(tells) {
  unsigned ran = 0;
  // left: told
  static unsigned told = slowly(ran = 6);
  return told + ran;
}
EXPORT(tells_in_frame) {
  unsigned ran = 0;
  hide(&ran);
  // left: told_in_frame
  static unsigned told_in_frame = slowly(ran = 7);
  hide(&ran);
  return told_in_frame + ran;
}
EXPORT(answers_once) {
  // left: is_first
  static bool is_first = true;
  if (!is_first) return 0;
  is_first = false;
  return slowly(8);
}

// left: hook
static void (*hook)(unsigned*) = [](unsigned* option) { *option = slowly(9); };
EXPORT(hooked) {
  unsigned option = x;
  if (hook) hook(&option), hook = nullptr;
  hide(&option);
  return option;
}

// left: state
static struct { unsigned is_ready, value; } state;
OPAQUE static void create(decltype(state)** it) { (*it)->value = slowly(10), (*it)->is_ready = 2; }
EXPORT(tells_by_address) {
  decltype(state)* created = nullptr;
  hide(&created);
  if (state.is_ready != 2) created = &state, create(&created);
  hide(&created);
  return state.value + !created;
}
