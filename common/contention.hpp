// Whether the ranks have their CPUs to themselves.
#pragma once

#include <cstdint>
#include <vector>

#include "common/runtime.hpp"

namespace pgasbench {

struct Contention {
  std::vector<int> busy_ranks;  // those that other programs kept from their CPUs
  bool has_threads = false;     // whether a thread of the runtime did that to any rank
};

// Counts from its making. It sees nothing where the kernel keeps no scheduler statistics.
class ContentionMeter {
 public:
  // Collective.
  Contention read(Runtime& runtime) const;

 private:
  struct Nanoseconds {
    int64_t passed;
    int64_t waited;      // by this thread, for a CPU
    int64_t of_threads;  // used by the others that may run on its CPUs
  };

  static Nanoseconds now();

  Nanoseconds start_ = now();
};

}  // namespace pgasbench
