// The price of each primitive. Ranks pair up as in the rate pattern, and in a step the lower one of each
// pair, the origin, does one operation on a word at the other. The barrier and the global sum involve all
// ranks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/checked_sum.hpp"
#include "common/peer.hpp"
#include "common/problem.hpp"

namespace pgasbench::latency {

class Latency;

class Variant : public VariantOf<Latency> {
 public:
  using VariantOf::VariantOf;
  // Runs on both partners. Returns the word that the operation fetched or received, if any.
  virtual uint64_t operate() = 0;

  // For the checker: complete accesses to a rank's word.
  virtual uint64_t read(int rank) = 0;
  virtual void write(int rank, uint64_t value) = 0;
};

class Latency final : public ProblemWith<Variant> {
 public:
  static constexpr const char* kName = "latency";
  Latency(const Case& request, Job& job);

  // Differs from step to step and from pair to pair.
  uint64_t token() const { return salt_ + job.step; }
  // In checked steps both partners take the lock and add one to the target's word inside it, so that a
  // lock which does not exclude loses a count. Timed steps take it uncontended, with nothing inside.
  bool takes_lock() const { return is_origin || job.checked; }
  void inside_lock();

  // For allreduce, in place of a word.
  void sum_by(GlobalSum& sum) { sum_.emplace(job, sum, doubles); }

  const size_t doubles;
  const bool is_origin;
  const Peer partner;
  const int target;

 private:
  void set_up() override {}
  void prepare() override;
  void run_step() override;
  bool counts_checked_steps() const override { return true; }
  void verify() override;
  uint64_t digest() override;
  bool prepares_off_the_clock() const override { return busy_ > 0; }

  void expect(const char* place, uint64_t expected, uint64_t found);

  const std::string primitive_;
  const uint64_t salt_;
  const int64_t busy_;  // nanoseconds
  uint64_t written_ = 0;
  uint64_t checked_steps_ = 0;
  uint64_t seen_ = 0;
  uint64_t found_ = 0;
  std::optional<CheckedSum> sum_;
};

// The variant allreduce, of a runtime's GlobalSum. It has no word.
template <class Sum>
class Summing final : public Variant {
 public:
  explicit Summing(Latency& latency) : Variant(latency), sum_(latency.doubles) { latency.sum_by(sum_); }

 private:
  uint64_t operate() override { return 0; }
  uint64_t read(int /*rank*/) override { return 0; }
  void write(int /*rank*/, uint64_t /*value*/) override {}

  Sum sum_;
};

size_t doubles_in(const Case& request);

}  // namespace pgasbench::latency
