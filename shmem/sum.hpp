// The global sum of latency/allreduce and of a step's `reductions`.
#pragma once

#include <shmem.h>

#include <algorithm>

#include "common/runtime.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench {

// A PE's arrays must be ready before any PE calls the reduction. Two sets that alternate spare a barrier:
// nobody comes back to one before all have entered the reduction in between.
class AllReduce final : public GlobalSum {
 public:
  explicit AllReduce(size_t count) : count_(count), terms_(count), even_(count), odd_(count) {}

  double* terms() override { return terms_.data(); }

  const double* add_up() override {
    const Set& set = calls_++ % 2 == 0 ? even_ : odd_;
#if SHMEM_MAJOR_VERSION * 100 + SHMEM_MINOR_VERSION >= 105
    shmem_double_sum_reduce(SHMEM_TEAM_WORLD, set.sums.data(), terms_.data(), count_);
#else
    shmem_double_sum_to_all(set.sums.data(), terms_.data(), static_cast<int>(count_), 0, 0, shmem_n_pes(),
                            set.work.data(), set.words.data());
#endif
    return set.sums.data();
  }

 private:
  struct Set {
    explicit Set(size_t count)
        : sums(count), work(count / 2 + 1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE), words(SHMEM_REDUCE_SYNC_SIZE) {
      std::fill_n(words.data(), SHMEM_REDUCE_SYNC_SIZE, SHMEM_SYNC_VALUE);  // the driver's barrier follows
    }

    Symmetric<double> sums, work;
    Symmetric<long> words;
  };

  const size_t count_;
  Symmetric<double> terms_;
  const Set even_, odd_;
  size_t calls_ = 0;
};

}  // namespace pgasbench
