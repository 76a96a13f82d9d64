// Vector clocks: how much of each rank's past is known to come before this rank's present.
#pragma once

#include <array>
#include <cstdint>

#include "strict/shared_state.hpp"

namespace strict {

using Time = uint32_t;

struct Clock : std::array<Time, kMostRanks> {
  Clock() : array{} {}
  void join(const Clock& other);
};

const Clock& clock_now();
// For another rank to acquire. What this rank does afterwards is not in it.
Clock release();
void acquire(const Clock& released);

// The same through a lock, which `rank` keeps under `key`.
void release_to(int rank, uint64_t key);
void acquire_from(int rank, uint64_t key);

}  // namespace strict
