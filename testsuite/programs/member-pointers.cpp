// Virtual functions that no call names by its offset. Each has a signature of its own, so none keeps another.
#include "host.h"
#include <functional>

struct Shape {
  virtual int by_member(long long) { return 1; }
  virtual int by_stored_member(float) { return 2; }
  virtual int by_function(double) { return 3; }
  virtual int by_hand(long long, long long) { return 4; }
  virtual int by_hand_in_global(float, float) { return 5; }
  virtual int by_hand_at_startup(double, double) { return 6; }
  virtual int by_vtable_argument(double, float) { return 7; }
};
struct Circle : Shape {
  int by_member(long long) override { return 11; }
  int by_stored_member(float) override { return 12; }
  int by_function(double) override { return 13; }
  int by_hand(long long, long long) override { return 14; }
  int by_hand_in_global(float, float) override { return 15; }
  int by_hand_at_startup(double, double) override { return 16; }
  int by_vtable_argument(double, float) override { return 17; }
};

static void **vtable(Shape *shape) { return *reinterpret_cast<void ***>(OPAQUE(shape)); }
template <class... A> static int call(void *target, Shape *shape, A... arguments) {
  return reinterpret_cast<int (*)(Shape *, A...)>(target)(shape, arguments...);
}
NOINLINE static int call_slot(void **slot, Shape *shape) { return call(slot[1], shape, 1.0, 1.f); }

static Shape *shapes[] = {new Shape, new Circle};
static int (Shape::*stored)(float) = [] { return OPAQUE(1) ? &Shape::by_stored_member : nullptr; }();
static std::function<int(Shape &, double)> function = &Shape::by_function;
static void *from_startup = vtable(shapes[1])[5];
static void *volatile kept;

NOINLINE static int apply(Shape *shape, int (Shape::*member)(long long)) { return (shape->*member)(1); }

EXPORT(check) void check(int round) {
  Shape *shape = shapes[round % 2];
  show(apply(shape, round < 9 ? &Shape::by_member : nullptr));
  show((shape->*stored)(1));
  show(function(*shape, 1));
  show(call(vtable(shape)[3], shape, 1ll, 1ll));
  kept = vtable(shape)[4];
  show(call(kept, shape, 1.f, 1.f));
  show(call(from_startup, shapes[1], 1.0, 1.0));
  show(call_slot(vtable(shape) + 5, shape));
}
