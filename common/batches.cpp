#include "common/batches.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "common/clock.hpp"

namespace pgasbench {
namespace {

class PhaseClock final : public PhaseWatcher {
 public:
  void leaving(Phase phase) override {
    const int64_t now = nanoseconds();
    if (phase != Phase::none) spent[static_cast<size_t>(phase)] += now - since_;
    since_ = now;
  }

  std::array<uint64_t, kPhaseNames.size()> spent = {};

 private:
  int64_t since_ = 0;
};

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

uint64_t total(const std::vector<uint64_t>& times) {
  return std::accumulate(times.begin(), times.end(), uint64_t{0});
}

}  // namespace

Batch time_batch(Problem& problem, uint64_t steps, const Settings& settings) {
  std::vector<uint64_t> stretches = run_batch(problem, steps);
  std::vector<uint64_t> on_node(settings.nodes);
  on_node[settings.node] = total(stretches);
  for (std::vector<uint64_t>* times : {&stretches, &on_node})
    problem.job.runtime.all_reduce(times->data(), times->size(), Reduce::max);

  const double per_step = 1e-9 / static_cast<double>(steps);
  Batch batch = {per_step * static_cast<double>(total(stretches)), {}};
  for (const uint64_t time : on_node) batch.on_node.push_back(per_step * static_cast<double>(time));
  return batch;
}

Batch time_phases(Problem& problem, uint64_t steps, const Settings& settings,
                  std::vector<std::pair<std::string, double>>& phases) {
  Job& job = problem.job;
  PhaseClock clock;
  job.watcher = &clock;
  Batch batch = time_batch(problem, steps, settings);
  job.watcher = nullptr;
  job.runtime.all_reduce(clock.spent.data(), clock.spent.size(), Reduce::sum);
  const double per_rank_and_step = 1e-9 / job.ranks / static_cast<double>(steps);
  for (size_t i = 0; i < clock.spent.size(); ++i)
    if (clock.spent[i] != 0)
      phases.emplace_back(kPhaseNames[i], per_rank_and_step * static_cast<double>(clock.spent[i]));
  return batch;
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
