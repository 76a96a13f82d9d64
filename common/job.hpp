// One rank's view of a running case: who it is, which step this is, and what has gone wrong.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "common/runtime.hpp"
#include "common/simulator.hpp"
#include "common/text.hpp"

namespace pgasbench {

class Case;

enum class Phase {
  rewrite,
  detect,
  pack,
  sync,
  transfer,
  unpack,
  compute,
  fill,
  fft,
  copy,
  progress,
  reduce,
  none
};
constexpr std::array<const char*, static_cast<size_t>(Phase::none)> kPhaseNames = {
    "rewrite", "detect", "pack", "sync", "transfer", "unpack",
    "compute", "fill",   "fft",  "copy", "progress", "reduce"};

// Told of each change of phase. The driver times phases through it, and puts ranks out of step.
class PhaseWatcher {
 public:
  virtual ~PhaseWatcher() = default;
  virtual void leaving(Phase phase) = 0;
  virtual void failed(const std::string& /*failure*/) {}
};

class Job {
 public:
  // Shared code offers to enter the runtime after reading this many sites, particles or elements.
  static constexpr size_t kProgressInterval = 4096;

  Job(Runtime& runtime, uint64_t seed)
      : runtime(runtime), rank(runtime.rank()), ranks(runtime.ranks()), seed(seed) {}

  // Says that the time from here on belongs to `next`. Returns the phase that ends.
  Phase phase(Phase next) {
    const Phase previous = phase_;
    if (simulator != nullptr) simulator->work_through(std::exchange(touched_, 0));
    if (watcher != nullptr) watcher->leaving(previous);
    phase_ = next;
    return previous;
  }

  // A simulated clock knows of no computation but this, and advances for it when the phase ends.
  void touched(size_t bytes) { touched_ += bytes; }

  void worked_on(size_t items, size_t bytes_each) {
    touched(items * bytes_each);
    since_progress_ += items;
    if (since_progress_ < kProgressInterval) return;
    since_progress_ = 0;
    offer_progress();
  }

  // The number from which a step's data are made.
  uint64_t data_step() const { return step + skipped; }

  // A failure is noted and the step goes on, so that no other rank is left waiting.
  template <class Expected, class Found>
  void mismatch(const std::string& place, const Expected& expected, const Found& found) {
    mismatch_in(step, place, text(expected), text(found));
  }
  void mismatch_in(uint64_t bad_step, const std::string& place, const std::string& expected,
                   const std::string& found);
  // An error that explains the mismatches of its step, and is reported in their place.
  void error(const std::string& message);
  bool has_failed() const { return failure_priority_ != 0; }
  // Collective: the earliest failure on any rank, or nothing.
  std::string first_failure();

  Runtime& runtime;
  const int rank;
  const int ranks;
  const uint64_t seed;
  uint64_t step = 0;     // from 1, and never reset within a case
  uint64_t skipped = 0;  // see Problem::remembers_steps
  bool checked = false;  // whether this step belongs to an untimed, fully checked pass
  const Case* request = nullptr;
  PhaseWatcher* watcher = nullptr;

 private:
  void offer_progress();
  void note(uint64_t bad_step, bool is_cause, const std::string& message);

  Phase phase_ = Phase::none;
  size_t since_progress_ = 0;
  size_t touched_ = 0;
  int64_t progress_due_ = 0;
  int64_t cheapest_progress_ = INT64_MAX;
  uint64_t failure_priority_ = 0;
  std::string failure_;
};

}  // namespace pgasbench
