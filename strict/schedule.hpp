// Whose turn it is. That follows from the schedule and the program's calls alone, and from no clock.
#pragma once

#include <cstdint>
#include <functional>

#include "strict/records.hpp"

namespace strict {

enum class Turns {
  in_step,  // the next rank takes over at every point
  laggard,  // one rank is held at every point, until the others can go no further
  random,   // the same for a rank drawn anew now and then
};

// When a transfer lands, of the times that its standard allows.
enum class Landing { late, flags_first, early, random };

struct Schedule {
  uint64_t seed = 1;
  Turns turns = Turns::in_step;
  int laggard = 0;
  Landing landing = Landing::late;
};

// Whether a deadlock is declared only of loops that repeat their state. The others get far more tries, and
// then end the job without a verdict.
inline bool proves_deadlocks = false;

// The schedules that make one sweep: every rank lags in two of them.
int schedules_in_sweep();
Schedule schedule_of(uint64_t seed, int number);
// Records it. It takes effect at once, for all ranks.
void begin(const Schedule& schedule);
const Schedule& schedule();
// Seeded, and below `limit`.
uint64_t draw(uint64_t limit);

// A point of communication: another rank may take over here.
void point();
// Whether no rank could go on, and nothing has changed since.
bool is_stuck();
// Lasts until the other ranks can go no further.
void hold();
// The point after a lock's release. Ranks that poll under the lock take turns there with those that wait.
void give_way();
// Says that something has happened at `rank` which a rank could be waiting for.
void changed(int rank);
// Wakes the ranks that are blocked on something at `rank`, and none that polls: a loop that takes and
// releases a lock changes nothing.
void wake(int rank);
// Says that this rank reads `what` at `rank`. One that repeats itself in vain is polling, and gives way.
void note_poll(int rank, uint64_t what);
// Blocks until `holds`, which only a change at `rank` can bring about. `whom` is for a deadlock's report.
void await(const std::function<Message()>& whom, const std::function<bool()>& holds, int rank = -1);
// What this rank waits for; empty if it does not.
const Message& awaited();

}  // namespace strict
