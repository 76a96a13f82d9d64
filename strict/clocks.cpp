#include "strict/clocks.hpp"

#include <algorithm>
#include <map>

namespace strict {
namespace {

Clock own_clock;
std::map<uint64_t, Clock> lock_clocks;

}  // namespace

void Clock::join(const Clock& other) {
  for (int rank = 0; rank < ranks; ++rank) (*this)[rank] = std::max((*this)[rank], other[rank]);
}

const Clock& clock_now() {
  own_clock[me] = std::max<Time>(own_clock[me], 1);  // so that 0 is before all that a rank does
  return own_clock;
}

Clock release() {
  const Clock released = clock_now();
  ++own_clock[me];
  return released;
}

void acquire(const Clock& released) { own_clock.join(released); }

void release_to(int rank, uint64_t key) {
  run_on_rank(rank, [key, released = release()] { lock_clocks[key].join(released); });
}

void acquire_from(int rank, uint64_t key) {
  acquire(value_of<Clock>(run_on_rank(rank, [key] { return lock_clocks[key]; })));
}

}  // namespace strict
