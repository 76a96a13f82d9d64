// Terms for a global sum, and the closed form of its result.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/job.hpp"

namespace pgasbench {

// Rank r's term is r + 1 times a small whole number, so the sum is exact in any order of adding.
class CheckedSum {
 public:
  CheckedSum(Job& job, GlobalSum& sum, size_t count) : job_(job), sum_(sum), count_(count) {}

  // A timed step rewrites only the first, so that its time is the library's.
  void renew_terms();
  void add_up() { sums_ = sum_.add_up(); }
  void verify();
  uint64_t digest() const;

 private:
  uint64_t weight(size_t i) const;

  Job& job_;
  GlobalSum& sum_;
  const size_t count_;
  const double* sums_ = nullptr;
  uint64_t first_stamp_ = 0;
  uint64_t other_stamp_ = 0;
};

}  // namespace pgasbench
