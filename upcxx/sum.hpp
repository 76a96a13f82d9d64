// The global sum of latency/allreduce and of a step's `reductions`.
#pragma once

#include <upcxx/upcxx.hpp>

#include "common/array.hpp"
#include "common/runtime.hpp"

namespace pgasbench {

class AllReduce final : public GlobalSum {
 public:
  explicit AllReduce(size_t count) : terms_(count, Use::transfers), sums_(count, Use::transfers) {}

  double* terms() override { return terms_.data(); }

  const double* add_up() override {
    upcxx::reduce_all(terms_.data(), sums_.data(), sums_.size(), upcxx::op_fast_add).wait();
    return sums_.data();
  }

 private:
  Array<double> terms_;
  Array<double> sums_;
};

}  // namespace pgasbench
