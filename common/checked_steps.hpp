// The untimed steps whose results are compared with the closed form.
#pragma once

#include <cstdint>

#include "common/measure.hpp"
#include "common/problem.hpp"

namespace pgasbench {

// One step for each of the two buffers that variants alternate between.
constexpr uint64_t kFewestCheckedSteps = 2;

// Collective. Returns this rank's seconds in its quickest step. Under `settings.brief` nobody is delayed,
// and only the last kFewestCheckedSteps are checked.
double run_checked_steps(Problem& problem, uint64_t steps, const Settings& settings);

}  // namespace pgasbench
