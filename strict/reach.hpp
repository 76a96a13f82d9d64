// Which of this rank's addresses other ranks can reach too, and what place each is.
#pragma once

#include <cstdint>
#include <optional>

#include "strict/memory.hpp"

namespace strict {

// `start` is this rank's address for all of `place`, which is one run.
void open_reach(const void* start, const Place& place);
void close_reach(const void* start);
void close_reach(RegionId id);
// `theirs` points to what `mine` is on another rank, and so to all that was opened together with it.
void mirror_reach(const void* mine, const void* theirs, int rank);

bool is_reachable(uintptr_t address);
// As far as the bytes lie in what was opened together.
std::optional<Place> place_at(uintptr_t address, size_t bytes);

}  // namespace strict
