#include "common/batches.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "common/clock.hpp"
#include "common/simulator.hpp"

namespace pgasbench {
namespace {

constexpr size_t kPhases = kPhaseNames.size();
constexpr double kNoticeable = 0.02;  // of a step

class PhaseClock final : public PhaseWatcher {
 public:
  void leaving(Phase phase) override {
    const int64_t now = nanoseconds();
    if (phase != Phase::none) {
      spent[static_cast<size_t>(phase)] += now - since_;
      ++readings[static_cast<size_t>(phase)];
    }
    since_ = now;
  }

  std::array<uint64_t, kPhases> spent = {};
  std::array<uint64_t, kPhases> readings = {};

 private:
  int64_t since_ = 0;
};

// The nanoseconds that a change of phase adds to a step: the least of a few tries, since some are
// interrupted.
double cost_of_reading() {
  constexpr int kTries = 4;
  constexpr int kReadings = 64;
  if (simulator != nullptr) return 0;
  uint64_t least = UINT64_MAX;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    PhaseClock clock;
    clock.leaving(Phase::none);
    for (int i = 0; i < kReadings; ++i) clock.leaving(Phase{});
    least = std::min(least, clock.spent[0]);
  }
  return static_cast<double>(least) / kReadings;
}

// Returns this rank's nanoseconds from each barrier on: a step's, or the whole batch's.
std::vector<uint64_t> run_batch(Problem& problem, uint64_t steps) {
  Job& job = problem.job;
  problem.start_batch();
  if (problem.prepares_off_the_clock()) {
    std::vector<uint64_t> stretches(steps);
    for (uint64_t& elapsed : stretches) {
      ++job.step;
      problem.prepare();
      job.runtime.barrier();
      const int64_t start = nanoseconds();
      problem.run_step();
      job.phase(Phase::none);
      elapsed = nanoseconds() - start;
      job.runtime.barrier();  // or a rank that is already preparing would hold up one that needs its progress
    }
    return stretches;
  }
  job.runtime.barrier();
  const int64_t start = nanoseconds();
  for (uint64_t i = 0; i < steps; ++i) {
    ++job.step;
    job.phase(Phase::rewrite);
    problem.prepare();
    problem.run_step();
  }
  job.phase(Phase::none);
  return {static_cast<uint64_t>(nanoseconds() - start)};
}

template <class Times>
uint64_t total(const Times& times) {
  return std::accumulate(times.begin(), times.end(), uint64_t{0});
}

}  // namespace

Batch time_batch(Problem& problem, uint64_t steps, const Settings& settings) {
  std::vector<uint64_t> stretches = run_batch(problem, steps);
  std::vector<uint64_t> on_node(settings.nodes);
  const uint64_t own = on_node[settings.node] = total(stretches);
  for (std::vector<uint64_t>* times : {&stretches, &on_node})
    problem.job.runtime.all_reduce(times->data(), times->size(), Reduce::max);

  const double per_step = 1e-9 / static_cast<double>(steps);
  const uint64_t took = std::max<uint64_t>(total(stretches), 1);  // a coarse clock may not have moved
  Batch batch = {per_step * static_cast<double>(took), own, {}};
  for (const uint64_t time : on_node) batch.on_node.push_back(per_step * static_cast<double>(time));
  return batch;
}

Batch time_phases(Problem& problem, uint64_t steps, const Settings& settings,
                  std::vector<std::pair<std::string, double>>& phases) {
  Job& job = problem.job;
  PhaseClock clock;
  const double reading = cost_of_reading();
  job.watcher = &clock;
  Batch batch = time_batch(problem, steps, settings);
  job.watcher = nullptr;

  std::vector<uint64_t> sums;
  for (size_t i = 0; i < kPhases; ++i) {
    const auto overhead = static_cast<uint64_t>(reading * static_cast<double>(clock.readings[i]));
    sums.push_back(clock.spent[i] == 0 ? 0 : clock.spent[i] - std::min(overhead, clock.spent[i] - 1));
  }
  sums.insert(sums.end(), {total(clock.spent), batch.own_nanoseconds});
  job.runtime.all_reduce(sums.data(), sums.size(), Reduce::sum);
  const auto mean = [&](size_t i) {
    return 1e-9 * static_cast<double>(sums[i]) / job.ranks / static_cast<double>(steps);
  };
  for (size_t i = 0; i < kPhases; ++i)
    if (sums[i] != 0) phases.emplace_back(kPhaseNames[i], mean(i));
  const double in_phases = mean(kPhases);
  const double busy = mean(kPhases + 1);
  if (busy - in_phases > kNoticeable * batch.seconds) phases.emplace_back("other", busy - in_phases);
  if (batch.seconds - busy > kNoticeable * batch.seconds) phases.emplace_back("idle", batch.seconds - busy);
  return batch;
}

double fit_phases(std::vector<std::pair<std::string, double>>& phases, double seconds) {
  double sum = 0;
  for (const auto& phase : phases) sum += phase.second;
  if (sum == 0) return 1;
  for (auto& phase : phases) phase.second *= seconds / sum;
  return seconds / sum;
}

uint64_t warm_up(Problem& problem, double seconds) {
  for (uint64_t steps = 1;; steps = std::min(4 * steps, problem.longest_batch())) {
    const int64_t start = nanoseconds();
    run_batch(problem, steps);
    const double took = 1e-9 * static_cast<double>(problem.job.runtime.max(nanoseconds() - start));
    // One slow first step may be a connection being set up, so it ends the warm-up only if it is very slow.
    if (took >= (steps == 1 ? seconds : seconds / 2) || steps == problem.longest_batch()) {
      const double fitting = static_cast<double>(steps) * seconds / std::max(took, 1e-9);
      return std::clamp<uint64_t>(static_cast<uint64_t>(fitting), 1, problem.longest_batch());
    }
  }
}

void warm_again(Problem& problem, uint64_t steps) { run_batch(problem, steps); }

}  // namespace pgasbench
