#include "common/job.hpp"

#include <algorithm>

#include "common/clock.hpp"

namespace pgasbench {

// An idle call costs from 50 ns to 2 us, depending on the library. Each gets the same share of the time.
// Checked and simulated steps must not depend on the clock, and take every offer.
void Job::offer_progress() {
  constexpr int64_t kWorkPerIdleCall = 19;
  constexpr int64_t kLongestPause = 100'000;  // nanoseconds
  constexpr int64_t kLongerThanIdle = 1000;
  if (checked || simulator != nullptr) return runtime.progress();
  const int64_t start = nanoseconds();
  if (start < progress_due_) return;
  const Phase interrupted = phase(Phase::progress);
  runtime.progress();
  const int64_t end = nanoseconds();
  cheapest_progress_ = std::min(cheapest_progress_, end - start);
  if (end - start > cheapest_progress_ + kLongerThanIdle) phase_ = Phase::transfer;  // the call moved data
  phase(interrupted);
  progress_due_ = end + std::min(kWorkPerIdleCall * cheapest_progress_, kLongestPause);
}

void Job::mismatch_in(uint64_t bad_step, const std::string& place, const std::string& expected,
                      const std::string& found) {
  note(bad_step, false, text(place, ": expected ", expected, ", found ", found));
}

void Job::error(const std::string& message) { note(step, true, message); }

void Job::note(uint64_t bad_step, bool is_cause, const std::string& message) {
  const uint64_t priority = INT64_MAX - 2 * bad_step - (is_cause ? 0 : 1);
  if (priority <= failure_priority_) return;
  failure_priority_ = priority;
  failure_ = text("rank ", rank, ", step ", bad_step, ", ", message);
  if (watcher != nullptr) watcher->failed(failure_);
}

std::string Job::first_failure() {
  const uint64_t highest = runtime.max(failure_priority_);
  if (highest == 0) return "";
  const int lowest_rank =
      ranks - static_cast<int>(runtime.max(failure_priority_ == highest ? ranks - rank : 0));
  return runtime.broadcast(failure_, lowest_rank);
}

}  // namespace pgasbench
