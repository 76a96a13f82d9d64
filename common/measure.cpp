#include "common/measure.hpp"

#include <algorithm>
#include <array>
#include <iomanip>
#include <memory>
#include <optional>

#include "common/clock.hpp"
#include "common/energy.hpp"
#include "common/hash.hpp"
#include "common/limits.hpp"
#include "common/problem.hpp"
#include "common/simulator.hpp"
#include "common/stall.hpp"
#include "common/trace.hpp"

namespace pgasbench {
namespace {

constexpr int kBatches = 5;
constexpr int kBatchesInBudget = kBatches + 3;  // the warm-up takes about two, the phases one
constexpr uint64_t kSimulatedSteps = 4;

// Puts ranks out of step, so that a missing wait shows. In each step one rank starts late and another
// reads its result late, and may be held after a synchronization. Any rank may stall between two phases.
class Delays final : public PhaseWatcher {
 public:
  Delays(const Job& job, uint64_t round) : job_(job), seed_(job.seed + round) {}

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

  // As long as a step, so that the others can get through theirs. A simulator pays for every stall.
  int64_t long_stall() const {
    return simulator != nullptr ? kLong : std::clamp(quickest_step_.value_or(0), kLong, kLongest);
  }

  void pause(int64_t microseconds) {
    stall(job_.runtime, microseconds);
    since_ += 1000 * microseconds;
  }

  // A turn lasts two steps, so that the other ranks have time to run a whole step ahead.
  bool has_turn(uint64_t role) const {
    return (job_.step / 2 + role + seed_ % job_.ranks) % job_.ranks == static_cast<uint64_t>(job_.rank);
  }

  const Job& job_;
  const uint64_t seed_;
  std::optional<int64_t> quickest_step_;
  int64_t since_ = 0;
  int marks_ = 0;
  int holds_ = 0;
};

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

// There is no barrier in here: it could stand in for one that the variant forgot.
void run_checked_steps(Problem& problem, uint64_t steps, const Settings& settings) {
  Job& job = problem.job;
  Delays delays(job, settings.round);
  job.checked = true;
  job.watcher = &delays;
  for (uint64_t i = 0; i < steps; ++i) {
    ++job.step;
    delays.before_step();
    problem.prepare();
    problem.run_step();
    job.phase(Phase::none);
    delays.before_reading();
    problem.verify();
  }
  job.watcher = nullptr;
  job.checked = false;
  problem.verify_totals();
}

// Returns this rank's nanoseconds on the clock.
int64_t run_batch(Problem& problem, uint64_t steps) {
  Job& job = problem.job;
  problem.start_batch();
  if (problem.prepares_off_the_clock()) {
    int64_t elapsed = 0;
    for (uint64_t i = 0; i < steps; ++i) {
      ++job.step;
      problem.prepare();
      job.runtime.barrier();
      const int64_t start = nanoseconds();
      problem.run_step();
      job.phase(Phase::none);
      elapsed += nanoseconds() - start;
      job.runtime.barrier();  // or a rank that is already preparing would hold up one that needs its progress
    }
    return elapsed;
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
  return nanoseconds() - start;
}

double slowest_seconds(Runtime& runtime, int64_t elapsed) {
  return 1e-9 * static_cast<double>(runtime.max(elapsed));
}

// Warms up with ever longer batches, and returns the steps that fill `seconds`.
uint64_t warm_up(Problem& problem, double seconds) {
  for (uint64_t steps = 1;; steps = std::min(4 * steps, problem.longest_batch())) {
    const int64_t start = nanoseconds();
    run_batch(problem, steps);
    const double took = slowest_seconds(problem.job.runtime, nanoseconds() - start);
    // One slow first step may be a connection being set up, so it ends the warm-up only if it is very slow.
    if (took >= (steps == 1 ? seconds : seconds / 2) || steps == problem.longest_batch()) {
      const double fitting = static_cast<double>(steps) * seconds / std::max(took, 1e-9);
      return std::clamp<uint64_t>(static_cast<uint64_t>(fitting), 1, problem.longest_batch());
    }
  }
}

// Phases get a batch of their own, because reading the clock at each would slow the others.
// Returns this rank's nanoseconds on the clock.
int64_t time_phases(Problem& problem, Result& result) {
  Job& job = problem.job;
  PhaseClock clock;
  job.watcher = &clock;
  const int64_t elapsed = run_batch(problem, result.steps);
  job.watcher = nullptr;
  job.runtime.all_reduce(clock.spent.data(), clock.spent.size(), Reduce::sum);
  const double per_rank_and_step = 1e-9 / job.ranks / static_cast<double>(result.steps);
  for (size_t i = 0; i < clock.spent.size(); ++i)
    if (clock.spent[i] != 0)
      result.phases.emplace_back(kPhaseNames[i], per_rank_and_step * static_cast<double>(clock.spent[i]));
  return elapsed;
}

// The mean power over a stretch of time, counted once per node.
class PowerMeter {
 public:
  explicit PowerMeter(bool leads_node) {
    if (leads_node) meter_.emplace();
  }

  void sample() {
    if (!meter_) return;
    joules_ = meter_->joules();
    seconds_ = 1e-9 * static_cast<double>(nanoseconds() - start_);
  }

  void report(Runtime& runtime, Result& result) const {
    constexpr double kShortestSeconds = 1;  // Cray's counters advance ten times a second
    std::string lack = meter_ ? meter_->lack() : "";
    if (meter_ && lack.empty() && (seconds_ < kShortestSeconds || joules_ == 0))
      lack = "the batches were too short for the energy counters: time each case for 3 seconds or more";
    if (const uint64_t lacking = runtime.max(lack.empty() ? 0 : runtime.rank() + 1)) {
      result.no_watts = runtime.broadcast(lack, static_cast<int>(lacking) - 1);
    } else {
      result.watts = 1e-3 * static_cast<double>(
                                runtime.sum(meter_ ? static_cast<uint64_t>(1e3 * joules_ / seconds_) : 0));
    }
  }

 private:
  std::optional<EnergyMeter> meter_;
  int64_t start_ = nanoseconds();
  double joules_ = 0;
  double seconds_ = 0;
};

void time_batches(Problem& problem, const Settings& settings, Result& result) {
  const double per_step = 1e-9 / static_cast<double>(result.steps);
  std::vector<std::array<uint64_t, kBatches>> times(settings.nodes);
  PowerMeter power(settings.leads_node);
  for (int batch = 0; batch < kBatches; ++batch) {
    std::vector<uint64_t> on_node(settings.nodes);
    on_node[settings.node] = run_batch(problem, result.steps);
    problem.job.runtime.all_reduce(on_node.data(), on_node.size(), Reduce::max);
    result.batches.push_back(per_step *
                             static_cast<double>(*std::max_element(on_node.begin(), on_node.end())));
    for (int node = 0; node < settings.nodes; ++node) times[node][batch] = on_node[node];
    power.sample();
  }
  power.report(problem.job.runtime, result);
  for (auto& of_node : times) {
    std::sort(of_node.begin(), of_node.end());
    result.node_seconds.push_back(per_step * static_cast<double>(of_node[kBatches / 2]));
  }
}

// A simulation has no noise and no cache to warm, and its clock is free to read: one batch tells all.
void simulate_batch(Problem& problem, Result& result) {
  result.steps = std::min(kSimulatedSteps, problem.longest_batch());
  const double seconds = slowest_seconds(problem.job.runtime, time_phases(problem, result));
  result.batches = {seconds / static_cast<double>(result.steps)};
  result.no_watts = "a simulation has no energy counters";
}

void time_steps(Problem& problem, const Settings& settings, Result& result) {
  if (simulator != nullptr) {
    simulate_batch(problem, result);
  } else {
    result.steps = warm_up(problem, settings.seconds / kBatchesInBudget);
    time_batches(problem, settings, result);
    time_phases(problem, result);
  }
  problem.verify();
  problem.verify_totals();
  problem.start_batch();
  run_checked_steps(problem, 1, settings);
}

Result without_times(const char* status, const std::string& reason) {
  Result result;
  result.status = status;
  result.reason = reason;
  return result;
}

}  // namespace

Result measure(const Case& request, Runtime& runtime, const Settings& settings) {
  const Factory* make = find_variant(request.pattern().name, request.algorithm().name);
  if (make == nullptr) return without_times("unsupported", "this runtime has no such variant");
  Job job(runtime, settings.seed);
  runtime.take_mark();  // an earlier case's, if that was unsupported
  std::unique_ptr<Problem> problem;
  try {
    problem = (*make)(request, job);
  } catch (const Unsupported& lack) {
    return without_times("unsupported", lack.what());
  }
  problem->set_up();
  runtime.barrier();

  run_checked_steps(*problem, kCheckedSteps, settings);
  Result result;
  result.mark = runtime.take_mark();
  result.digest = text(std::hex, std::setfill('0'), std::setw(16), runtime.sum(problem->digest()));
  std::string failure = job.first_failure();
  if (failure.empty() && settings.tracing.on) {
    result.spans = trace_steps(*problem, settings);
    failure = job.first_failure();
  }
  if (failure.empty() && !settings.check_only) {
    time_steps(*problem, settings, result);
    failure = job.first_failure();
  }
  runtime.barrier();  // nobody frees what another rank still reaches
  problem.reset();
  if (!failure.empty()) return without_times("wrong", failure);
  if (!settings.check_only && simulator == nullptr) result.floor = measure_floor(request.plan(), runtime);
  return result;
}

}  // namespace pgasbench
