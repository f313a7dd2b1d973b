// The target of a virtual call is loaded before a suspension, and waits in the coroutine's frame.
#include "host.h"
#include <coroutine>

struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};
struct Pause : std::suspend_always {
  int await_resume() { return 7; }
};

struct Sink {
  virtual int plain(double x) { return x; }
  virtual int member(float x) { return x; }
};
struct Doubler : Sink {
  int plain(double x) override { return 2 * x; }
  int member(float x) override { return 4 * x; }
};

NOINLINE static Task drain(Sink *sink, int (Sink::*member)(float)) {
  for (;;) {
    show(sink->plain(co_await Pause{}));
    show((sink->*member)(co_await Pause{}));
  }
}

static Task started = [] {
  Task task = drain(OPAQUE(new Doubler), OPAQUE(1) ? &Sink::member : nullptr);
  task.handle.resume();
  return task;
}();

EXPORT(check) void check(int round) {
  started.handle.resume();
  Sink sink;
  Task fresh = drain(&sink, round < 9 ? &Sink::member : nullptr);
  for (int i = 0; i < 3; i++) fresh.handle.resume();
  fresh.handle.destroy();
}
