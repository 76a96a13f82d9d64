// Records when each rank was in which phase, over a few checked steps.
#pragma once

#include <string>
#include <vector>

#include "common/measure.hpp"
#include "common/problem.hpp"

namespace pgasbench {

// Collective. Rank 0 gets for each rank a JSON list of its spans: name, step, start and end in nanoseconds.
std::vector<std::string> trace_steps(Problem& problem, const Settings& settings);

}  // namespace pgasbench
