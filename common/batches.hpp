// Steps on the clock. All of these are collective.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "common/measure.hpp"
#include "common/problem.hpp"

namespace pgasbench {

// Seconds per step.
struct Batch {
  double seconds = 0;  // of the slowest rank; with barriers between the steps, of each step's slowest
  uint64_t own_nanoseconds = 0;  // of this rank, for the whole batch
  std::vector<double> on_node;   // of each node's slowest rank
};

Batch time_batch(Problem& problem, uint64_t steps, const Settings& settings);

// The same with a reading of the clock at each change of phase. `phases` gets their means over the ranks,
// less the cost of the readings; `other`, the time outside any phase; and `idle`, for which a rank was done
// before the slowest.
Batch time_phases(Problem& problem, uint64_t steps, const Settings& settings,
                  std::vector<std::pair<std::string, double>>& phases);

// Scales the phases so that they add up to a step of `seconds`, and returns the factor. Local.
double fit_phases(std::vector<std::pair<std::string, double>>& phases, double seconds);

// Runs ever longer batches, and returns the steps that fill `seconds`.
uint64_t warm_up(Problem& problem, double seconds);

// Steps that only bring a problem's data back into the caches.
void warm_again(Problem& problem, uint64_t steps);

}  // namespace pgasbench
