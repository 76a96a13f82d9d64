// Reading the time, and letting it pass.
#pragma once

#include <cstdint>

namespace pgasbench {

int64_t nanoseconds();
// The least by which two readings differ. Not for a simulated clock, which stands still.
int64_t clock_tick();
// Sleeps for the shortest time that the system grants, some tens of microseconds.
void nap();

// Occupies the core for at least so many nanoseconds, outside any library. Returns how many it took.
int64_t keep_busy(int64_t least);

// The body of every spin loop: gives the core away where ranks outnumber cores.
void idle();

// From now on idle() yields, and a timer makes the runtime's own spin loops yield as well. Without it
// each wait inside a library that spins would cost a whole time slice of the scheduler.
class ShareTheCore {
 public:
  ShareTheCore();
  ~ShareTheCore();
  ShareTheCore(const ShareTheCore&) = delete;
  ShareTheCore& operator=(const ShareTheCore&) = delete;
};

// Ends this process with status 124 unless called again in time. Zero disarms it.
void end_process_after(unsigned seconds);

}  // namespace pgasbench
