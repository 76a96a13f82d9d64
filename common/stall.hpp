#pragma once

#include <cstdint>

#include "common/clock.hpp"
#include "common/runtime.hpp"

namespace pgasbench {

// A stalled rank goes on serving the others. Otherwise a get from it would wait until it had caught up.
inline void stall(Runtime& runtime, int64_t microseconds) {
  const int64_t deadline = nanoseconds() + 1000 * microseconds;
  while (nanoseconds() < deadline) {
    runtime.progress();
    nap();
  }
}

}  // namespace pgasbench
