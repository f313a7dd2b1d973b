// What every generated program begins with: its types, its host, and ways to move a pointer that an analysis could miss.
// It includes no header, which would take longer to compile than all the rest.
#define HOST(name) extern "C" __attribute__((import_module("host"), import_name(#name)))
#define EXPORT(name) extern "C" __attribute__((export_name(#name)))
#define APART __attribute__((noinline))
#define HELPER static __attribute__((noinline, unused))
#define CONSTRUCTOR(order) __attribute__((constructor(order))) static void constructor##order()
#define IN_SET __attribute__((used, section("generated_set"))) static

using Word = unsigned;
using Size = unsigned long;
using Byte = unsigned char;
using Wide = unsigned long long;
extern "C" {
void *calloc(Size, Size), *realloc(void *, Size), *memmove(void *, const void *, Size);
void *memcpy(void *, const void *, Size), *memset(void *, int, Size), free(void *);
int snprintf(char *, Size, const char *, ...), sscanf(const char *, const char *, ...);
char *getenv(const char *);
}
void *operator new(Size size) { return calloc(1, size); }

using Words = Word *;
using View = const Word *;
using Callback = Word (*)(Word, Words, Word);
struct Side {
  Word side[4] = {5};
  virtual Word turn(Word x, Words, Word) { return x + side[0]; }
};
struct Shape {
  Word own[4] = {1, 2};
  virtual Word first(Word x, Words, Word) { return x + 1; }
  virtual Word second(Word x, Words, Word) { return x + 2; }
  virtual Word third(Word x, Words, Word) { return x + 3; }
  virtual Side *other() { static Side side; return &side; }
  virtual Word sides() const { return 0; }
};
using Object = Shape *;
using Method = Word (Shape::*)(Word, Words, Word);
struct Node { Word words[4]; Words data; View view; Callback call; Object object; Node *next; };
using Link = Node *;

HOST(log) void note(Word);
HOST(ask) Word ask();
HOST(read) Word host_read(View);
HOST(write) void host_write(Words);
// Calls the export `guarded` with this argument, and returns even if that traps.
HOST(guard) void host_guard(Words);
extern Callback __start_generated_set[], __stop_generated_set[];

// Each of these gives back the value that it is given.
template <class T> APART T same(T value) { return value; }
template <class T> APART T copied(T value, Word size) { T copy; memcpy(&copy, &value, size); return copy; }
template <class T> APART T bytewise(T value) {
  T copy;
  for (volatile Word i = 0; i < sizeof value; i = i + 1) ((Byte *)&copy)[i] = ((Byte *)&value)[i];
  return copy;
}
template <class T> APART T unaligned(T value) {
  static struct __attribute__((packed)) { Byte before; volatile T value; } holder;
  holder.value = value;
  return holder.value;
}
template <class T> APART T by_varargs(int, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, 0);
  return __builtin_va_arg(list, Wide), __builtin_va_arg(list, T);
}

// Each pair turns an address into something else, and back.
HELPER Size plus(Size address, Size key) { return address + key; }
HELPER Size flipped(Size address, Size key) { return address ^ key; }
HELPER Size distance(Size from, Size to) { return to - from; }
HELPER Size high_part(Size address, Size mask) { return address & ~mask; }
HELPER Size low_part(Size address, Size mask) { return address & mask; }
HELPER Wide paired(Size low, Size high) { return Wide(high) << 32 | low; }
HELPER double as_real(Size address) { return address; }
HELPER Size translated(Size address) {
  static const Byte digits[16] = {9, 4, 13, 0, 1, 12, 7, 6, 15, 0, 11, 10, 5, 2, 3, 8};
  static const Byte inverse[17] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  Size result = digits[0] - 9;
  for (volatile int shift = 0; shift < 32; shift = shift + 4) result |= Size(inverse[address >> shift & 15]) << shift;
  return result;
}
HELPER Size bit_by_bit(Size address) {
  volatile Size result = 0;
  for (Size bit = 1; bit; bit <<= 1) if (address & bit) result = result | bit;
  return result;
}
HELPER Size printed(Size address) {
  char text[16];
  snprintf(text, sizeof text, "%lx", address);
  sscanf(text, "%lx", &address);
  return address;
}

template <class T> APART void put(T *place, T value) { *place = value; }
HELPER Word sum(View end, Word count) { Word total = 0; while (count--) total += *--end; return total; }
HELPER Word print(const char *format, Word x) { char text[40]; return snprintf(text, 40, format, x) + text[0]; }
HELPER Word or_else(View view, Word x) { return view ? view[1] : x; }
HELPER Word churn(Word x) {
  auto block = same((Words)calloc(8, 4));
  block[1] = x;
  block = (Words)realloc(block, 32 + (x & 64));
  x += same(block)[2] + block[1];
  free(block);
  return x;
}
// A leaf, which uses the stack without moving its pointer.
HELPER Word on_stack(Word count, Word x) {
  volatile Word squares[count + 1];
  for (Word i = 0; i <= count; i++) squares[i] = i * x;
  for (Word i = 0; i <= count; i++) x += squares[i];
  return x;
}
HELPER Word visit(Link node, Word x) { return node->data[x & 3] += node->view[1] + node->words[2] + x; }
HELPER Word run_set(Word x, Words p, Word depth) {
  for (auto each = __start_generated_set; each < __stop_generated_set; each++) x += (*each)(x, p, depth);
  return x;
}
static __attribute__((unused)) Word aligned_slot(Word x) {
  static Byte pool[2 * 4096];
  return *same((Words)((Size(pool) + 4095) & ~Size(4095))) += x;
}

// A client in the style of COM, which keeps one method as a plain callback.
struct Cached { Word (*method)(Object, Word, Words, Word); Object self; };
HELPER Cached *cache(Object object, Word slot) { return new Cached{(*(decltype(Cached::method) **)object)[slot], object}; }
HELPER Word fire(Cached **cached, Word x, Words p, Word depth) { return (*cached)->method((*cached)->self, x, p, depth); }

// Like a panic: its message is read only if a hook has been set.
struct Message { View view; Callback call; Word x; };
static void (*hook)(const Message *);
HELPER void show_message(const Message *message) { note(message->view[message->x & 3]), note(message->call != nullptr); }
[[noreturn]] HELPER void fail(const Message *message) {
  if (hook) hook(message);
  __builtin_trap();
}

// An interpreter of constant text, with libc's names but not its code.
struct Cursor { Word width; const char *at; };
HELPER Word getint(const char **at) { Word n = 0; while (Word(**at - '0') < 10) n = n * 10 + *(*at)++ - '0'; return n; }
HELPER void pop_arg(Cursor *cursor, Word x) { if (x & 1 && *cursor->at) cursor->at++; }
HELPER Word printf_core(Word x, const char *format) {
  Cursor cursor{0, format};
  while (char letter = *cursor.at) {
    cursor.at++;
    switch (letter) {
    case '%': cursor.width = getint(&cursor.at); break;
    case '?': pop_arg(&cursor, x); break;
    case 'a': x = x * 3 + cursor.width; break;
    case 'b': x ^= x >> (cursor.width & 7) >> 1; note(x); break;
    case 'c': x = x * x + (x >> 3) * 7 + (x >> 9) * 11; break;
    case 'd': for (Word i = 0; i < cursor.width; i++) x += i * x + 5; break;
    default: x = x * 17 + letter + (x >> 5) * cursor.width;
    }
  }
  return x;
}
