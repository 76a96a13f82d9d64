// A barrier among PEs at any stride. OpenSHMEM 1.4's active sets allow only powers of two.
#pragma once

#include <shmem.h>

#include <cstdint>
#include <vector>

#include "shmem/flags.hpp"

namespace pgasbench {

// A dissemination barrier: in round k a member signals the one 2^k ahead and waits for the one 2^k behind.
class Group {
 public:
  Group(int first_rank, int stride, int members, int me) : flags_(kMostRounds) {
    for (int64_t distance = 1; distance < members; distance *= 2) {
      const int round = static_cast<int>(ahead_.size());
      ahead_.push_back({first_rank + stride * static_cast<int>((me + distance) % members), round, round});
    }
  }

  // Like shmem_barrier_all, it first completes what this PE has started.
  void barrier() {
    shmem_quiet();
    ++count_;
    for (const Peer& round : ahead_) {
      flags_.raise(round, count_);
      flags_.wait_for(round, count_);
    }
  }

 private:
  static constexpr size_t kMostRounds = 31;

  Flags flags_;
  std::vector<Peer> ahead_;
  uint64_t count_ = 0;
};

}  // namespace pgasbench
