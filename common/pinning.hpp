// Gives each rank a CPU of its own, by the same rule under every launcher.
#pragma once

#include <cstddef>

#include "common/cpus.hpp"
#include "common/runtime.hpp"

namespace pgasbench {

// A runtime allocates its buffers and picks its network card by where it starts, so a rank is pinned before
// that if its launcher tells which of the node's ranks it is. Once the runtime is up, the ranks know for sure
// and pin again, which also undoes any binding of the library's own.
class Pinning {
 public:
  explicit Pinning(bool spread) : spread_(spread) {}

  // `ranks` is the size of the job, or 0 if that is not known.
  void before_start(int ranks) const;
  // Collective.
  void after_start(Runtime& runtime) const;

 private:
  void take(size_t index, size_t sharers) const;

  Cpus given_ = allowed_cpus();
  bool spread_;
};

// Whether MPICH's launcher has put all `ranks` on this node, and on fewer CPUs. That library spins while it
// starts, which then takes longer than most checks.
bool is_crowded_by_hydra(int ranks);

}  // namespace pgasbench
