// The functions that a watched program is in. The compiler reports each entry and exit.
#pragma once

#include <array>
#include <cstddef>

#include "strict/report.hpp"

namespace strict {

struct Frame {
  const void* caller;  // the instruction that it returns to
  const char* locals;  // their lowest address
};

struct Frames {
  std::array<Frame, 256> ring;  // a deeper recursion overwrites the outermost
  size_t depth;

  const Frame& outward(size_t steps) const { return ring[(depth - 1 - steps) % ring.size()]; }
};

inline thread_local Frames frames = {};

// Such as a load, by the instruction before `next`. It is far cheaper than `call_here`.
Call call_at(const char* name, const void* next);

}  // namespace strict
