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

// The host bumps the integer at this address between the rounds.
EXPORT(shared_with_host) int *shared_with_host(void) { return &returned; }

EXPORT(check) void check(int round) {
  show(returned), show(imported), show(stored), show(in_data), show(indirect), show(nested), show(through_result);
  show(copied[1]), show(indexed[1]), show(either[0]), show(either[1]), show(left_by_startup), show(exported);
  show(record.before), show(record.field), show(record.after), show(fired);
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
