// What the machine allows at best, measured in the launch that the figures are to explain.
#pragma once

#include "common/catalog.hpp"
#include "common/placement.hpp"
#include "common/runtime.hpp"

namespace pgasbench {

// Collective: the seconds in which all ranks at once copy a step's bytes in their own memory, or 0.
double measure_floor(const Plan& plan, Runtime& runtime);

// Collective: the seconds that a cache line takes from rank 0's CPU to that of the next rank on its node.
// Rank 0 gets the answer; it is 0 unless both are pinned to CPUs of their own.
double measure_core_latency(const Placement& placement, Runtime& runtime);

}  // namespace pgasbench
