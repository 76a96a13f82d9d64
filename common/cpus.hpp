// This node's CPUs, and which of them each of its ranks takes.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

namespace pgasbench {

using Cpus = std::set<int>;
constexpr int kThisThread = 0;

// Empty where the system does not say.
Cpus allowed_cpus(int thread = kThisThread);
void run_on(const Cpus& cpus, int thread = kThisThread);
// The threads that libraries have started beside the main one.
std::vector<int> helper_threads();

// As Linux writes them: "0-3,8".
std::string as_ranges(const Cpus& cpus);
Cpus from_ranges(const std::string& ranges);

// The NUMA domains in which these CPUs lie.
std::set<int> domains_of(const Cpus& cpus);

// A CPU for each rank, or none at all if they are too few. Second hardware threads are used only when the
// cores run out. The ranks fill one NUMA domain after the other, or with `spread` share all domains evenly.
std::vector<int> choose_cpus(const Cpus& allowed, size_t ranks, bool spread);

}  // namespace pgasbench
