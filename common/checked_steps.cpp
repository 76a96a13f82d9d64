#include "common/checked_steps.hpp"

#include <algorithm>
#include <optional>

#include "common/clock.hpp"
#include "common/hash.hpp"
#include "common/simulator.hpp"
#include "common/stall.hpp"

namespace pgasbench {
namespace {

// Puts ranks out of step, so that a missing wait shows. In each step one rank starts late and another
// reads its result late, and may be held after a synchronization. Any rank may stall between two phases.
class Delays final : public PhaseWatcher {
 public:
  Delays(const Job& job, const Settings& settings)
      : job_(job),
        seed_(job.seed + settings.round),
        stalls_(!settings.brief),
        shares_cores_(settings.oversubscribed) {}

  // Microseconds, without this rank's stalls.
  int64_t quickest_step() const { return quickest_step_.value_or(0); }

  void before_step() {
    marks_ = holds_ = 0;
    if (has_turn(0)) pause(long_stall());
    since_ = nanoseconds();
  }

  void before_reading() {
    quickest_step_ = std::min(quickest_step_.value_or(INT64_MAX), (nanoseconds() - since_) / 1000);
    if (has_turn(1)) pause(long_stall());
  }

  void leaving(Phase phase) override {
    if (++marks_ > kMarksPerStep) return;
    const uint64_t chance = hash(seed_, job_.rank, job_.step, marks_) % 8;
    if (chance == 0) pause(kShort);
    if (chance >= 4 && phase == Phase::sync && has_turn(1) && simulator == nullptr && ++holds_ <= 2)
      pause(long_stall());
  }

 private:
  static constexpr int64_t kShort = 200;  // microseconds
  static constexpr int64_t kLong = 1500;
  static constexpr int64_t kLongest = 500'000;
  static constexpr int kMarksPerStep = 16;

  // At least as long as a step, so that the others can get through theirs. A simulator pays for every stall.
  int64_t long_stall() const {
    if (simulator != nullptr) return kLong;
    const bool is_known = quickest_step_ && !shares_cores_;
    const int64_t least = is_known ? std::min(kLong, kShort + 4 * quickest_step()) : kLong;
    return std::clamp(quickest_step(), least, kLongest);
  }

  void pause(int64_t microseconds) {
    if (!stalls_) return;
    stall(job_.runtime, microseconds);
    since_ += 1000 * microseconds;
  }

  // A turn lasts two steps, so that the other ranks have time to run a whole step ahead.
  bool has_turn(uint64_t role) const {
    return (job_.step / 2 + role + seed_ % job_.ranks) % job_.ranks == static_cast<uint64_t>(job_.rank);
  }

  const Job& job_;
  const uint64_t seed_;
  const bool stalls_;
  const bool shares_cores_;
  std::optional<int64_t> quickest_step_;
  int64_t since_ = 0;
  int marks_ = 0;
  int holds_ = 0;
};

}  // namespace

// There is no barrier in here: it could stand in for one that the variant forgot.
double run_checked_steps(Problem& problem, uint64_t steps, const Settings& settings) {
  Job& job = problem.job;
  Delays delays(job, settings);
  job.watcher = &delays;
  for (uint64_t left = steps; left > 0; --left) {
    job.checked = !settings.brief || left <= kFewestCheckedSteps || problem.counts_checked_steps();
    ++job.step;
    delays.before_step();
    problem.prepare();
    problem.run_step();
    job.phase(Phase::none);
    delays.before_reading();
    if (job.checked) problem.verify();
  }
  job.watcher = nullptr;
  job.checked = false;
  problem.verify_totals();
  return 1e-6 * static_cast<double>(delays.quickest_step());
}

}  // namespace pgasbench
