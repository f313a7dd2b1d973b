// Virtual calls through secondary vtables, virtual bases, construction vtables, covariant returns and RTTI.
// gone: virtual and never called
#include "host.h"
#include <initializer_list>
#include <typeinfo>

struct Base {
  int value = 1;
  virtual ~Base() { say("~Base"); }
  virtual int id() { return value; }
  virtual Base *self() { return this; }
  virtual double unused(double, float) { return say("virtual and never called"), 0; }
};
NOINLINE static void identify(Base *base) { show(OPAQUE(base)->id()); }

struct Left : virtual Base {
  Left() { identify(this); }
  ~Left() override { identify(this); }
  int id() override { return 2; }
  virtual int left(int x) { return x + 10; }
};
struct Right : virtual Base {
  Right() { identify(this); }
  virtual void pad() {}
  virtual int right(int x) = 0;
};
struct Mixin {
  virtual const char *name() { return "mixin"; }
};
struct Both : Mixin, Left, Right {
  int id() override { return 3; }
  int right(int x) override { return x + left(x); }
  Both *self() override { return say("covariant"), this; }
  const char *name() override { return "both"; }
};

static Base *made_at_startup = new Both;

EXPORT(check) void check(int round) {
  for (Base *base : {made_at_startup, static_cast<Base *>(new Both), static_cast<Base *>(new Left)}) {
    identify(OPAQUE(base)->self());
    say(typeid(*base).name());
    if (auto right = dynamic_cast<Right *>(base)) show(right->right(round));
    if (auto mixin = dynamic_cast<Mixin *>(base)) say(mixin->name());
    show(static_cast<char *>(dynamic_cast<void *>(base)) - reinterpret_cast<char *>(base));
    if (base != made_at_startup) delete base;
  }
}
