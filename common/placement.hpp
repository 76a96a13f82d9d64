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
  std::vector<std::string> domains;    // per rank, the NUMA domains of those CPUs, written alike
  double core_latency = 0;             // seconds, or 0 where it was not measured
  bool oversubscribed = false;         // somewhere, ranks outnumber the CPUs that they may use
  double cpu_quota = 0;                // CPUs, if a control group allows fewer than it has ranks
  std::vector<std::string> libraries;  // that this rank has loaded
  std::vector<std::string> library_paths;
  bool mixed_libraries = false;  // whether another rank has loaded others
};

// Equal on ranks that may share CPUs, as in containers with different host names.
std::string kernel_identity();

// Equal on ranks of one node, or with `numa` on ranks that run in one of its memory domains.
std::string memory_domain(bool numa);

// Collective.
Placement locate_ranks(Runtime& runtime);

}  // namespace pgasbench
