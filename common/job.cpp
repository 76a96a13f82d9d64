#include "common/job.hpp"

namespace pgasbench {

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
