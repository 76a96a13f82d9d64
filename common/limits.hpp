// What the machine allows at best, measured in the launch that the figures are to explain.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "common/catalog.hpp"
#include "common/runtime.hpp"

namespace pgasbench {

// The median of five trials, each of which returns its nanoseconds.
template <class Trial>
double median_seconds(Trial trial) {
  std::array<int64_t, 5> times = {};
  for (int64_t& time : times) time = trial();
  std::sort(times.begin(), times.end());
  return 1e-9 * static_cast<double>(times[times.size() / 2]);
}

// Collective: the seconds in which all ranks at once copy a step's bytes in their own memory, or 0.
double measure_floor(const Plan& plan, Runtime& runtime);

}  // namespace pgasbench
