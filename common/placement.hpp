// Where the ranks really run.
#pragma once

#include <string>
#include <vector>

#include "common/runtime.hpp"

namespace pgasbench {

struct Placement {
  std::vector<std::string> hosts;      // per node, in the order of their lowest ranks
  std::vector<int> node_of;            // per rank
  std::vector<std::string> cpus;       // per rank, such as "0-3,8"; empty where the system does not say
  double core_latency = 0;             // seconds, or 0 where it was not measured
  bool oversubscribed = false;         // somewhere, ranks outnumber the CPUs that they may use
  double cpu_quota = 0;                // CPUs, if a control group allows fewer than it has ranks
  std::vector<std::string> libraries;  // that this rank has loaded
  bool mixed_libraries = false;        // whether another rank has loaded others
};

// Equal on ranks of one node, or with `numa` on ranks that run in one of its memory domains.
std::string memory_domain(bool numa);

// Collective. With `pin`, ranks that the launcher left on one set of CPUs each take one CPU of it.
Placement locate_ranks(Runtime& runtime, bool pin);

}  // namespace pgasbench
