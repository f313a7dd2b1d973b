// Before the coroutine waits, the compiler copies a virtual function of libc++ into its frame, beside the object.
#include "host.h"
#include <coroutine>
#include <system_error>

struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};

struct Pause : std::suspend_always {
  int await_resume() { return 1; }
};

using Category = std::error_category;
using Test = bool (Category::*)(int, const std::error_condition &) const noexcept;

Task compare(const Category *category, Test test) {
  show((category->*test)(co_await Pause{}, std::error_condition(1, *category)));
}

Task *volatile task;
const Category *volatile category;
Test volatile test = &Category::equivalent;

EXPORT(check) void check(int round) {
  category = round & 1 ? &std::generic_category() : &std::system_category();
  task = new Task(compare(category, test));
  task->handle.resume();
}
