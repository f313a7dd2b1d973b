// Each variable looks constant where it is read, and is written somewhere else. `settled` alone never changes.
// gone: behind a flag that never changes
// link: -Wl,--export=exported
#include "host.h"
#include <string.h>

static int returned = 1, imported = 2, stored = 3, in_data = 4, indirect = 5, nested = 6, through_result = 7;
static int copied[3] = {8, 9, 10}, indexed[3] = {11, 12, 13}, either[2] = {14, 15}, left_by_startup = 16;
static struct { int before, field, after; } record = {17, 18, 19};
int exported = 20;
static volatile int settled, armed, fired;
static int *volatile kept, *volatile from_startup, *volatile initialized = &in_data;

STARTUP static void start(void) { settled = 1, from_startup = &left_by_startup; }

NOINLINE static void increment(int *at) { ++*at; }
NOINLINE static void pass_on(int *at, int depth) { depth ? pass_on(at, depth - 1) : increment(at); }
NOINLINE static int *identity(int *at) { show(0); return at; }

static int in_frame = 21, in_copied_frame = 22, in_inner_frame = 23, in_frame_array = 24, in_shown_frame = 25;
struct Box { int pad, *at, more[2]; };
NOINLINE static void open_box(struct Box *box) { ++*box->at; }
NOINLINE static void open_outer(struct Box **outer) { open_box(*outer); }
NOINLINE static void open_nth(int **boxes, int n) { ++*boxes[n]; }
NOINLINE static void through_frames(int round) {
  struct Box box = {round, &in_frame}, original = {round, &in_copied_frame}, inner = {round, &in_inner_frame};
  struct Box *volatile outer = &inner, copy;
  open_box(&box);
  for (int i = 0; i < sizeof copy; i++) ((volatile char *)&copy)[i] = ((volatile char *)&original)[i];
  open_box(&copy);
  open_outer((struct Box **)&outer);
}
NOINLINE static void through_array(int round) {
  int spare = round, *boxes[] = {&spare, &in_frame_array};
  open_nth(boxes, round < 9);
}
NOINLINE static void through_shown_frame(int round) {
  struct Box box = {round, &in_shown_frame};
  OPAQUE(&open_box)(&box);
}

// The host bumps the integer at this address between the rounds.
EXPORT(shared_with_host) int *shared_with_host(void) { return &returned; }

EXPORT(check) void check(int round) {
  show(returned), show(imported), show(stored), show(in_data), show(indirect), show(nested), show(through_result);
  show(copied[1]), show(indexed[1]), show(either[0]), show(either[1]), show(left_by_startup), show(exported);
  show(record.before), show(record.field), show(record.after), show(fired);
  show(in_frame), show(in_copied_frame), show(in_inner_frame), show(in_frame_array), show(in_shown_frame);
  through_frames(round), through_array(round), through_shown_frame(round);
  if (!settled) say("behind a flag that never changes");

  host_bump(&imported);
  kept = &stored, ++*kept;
  ++*initialized, ++*from_startup;
  OPAQUE(&increment)(&indirect);
  pass_on(&nested, round);
  ++*identity(&through_result);
  memmove(copied + 1, copied, (round + 1) % 3 * sizeof(int));
  indexed[(round + 1) % 3]++;
  increment(round ? &either[0] : &either[1]);
  increment(&record.field);
  // Each of these stores is reachable only once the other has run.
  if (armed) fired = 1;
  armed = 1;
}
