// The global sum of latency/allreduce and of a step's `reductions`.
#pragma once

#include <mpi.h>

#include "common/array.hpp"
#include "common/runtime.hpp"

namespace pgasbench {

class AllReduce final : public GlobalSum {
 public:
  explicit AllReduce(size_t count) : terms_(count), sums_(count) {}

  double* terms() override { return terms_.data(); }

  const double* add_up() override {
    MPI_Allreduce(terms_.data(), sums_.data(), static_cast<int>(sums_.size()), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
    return sums_.data();
  }

 private:
  Array<double> terms_;
  Array<double> sums_;
};

}  // namespace pgasbench
