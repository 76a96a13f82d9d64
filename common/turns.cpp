// Takes cases through their checked steps, their timed batches and their final check, side by side.

#include <algorithm>
#include <deque>
#include <iomanip>
#include <memory>
#include <optional>

#include "common/array.hpp"
#include "common/batches.hpp"
#include "common/checked_steps.hpp"
#include "common/contention.hpp"
#include "common/limits.hpp"
#include "common/measure.hpp"
#include "common/power.hpp"
#include "common/simulator.hpp"
#include "common/trace.hpp"
#include "common/traffic.hpp"

namespace pgasbench {
namespace {

constexpr int kBatches = 5;
constexpr int kBatchesInBudget = kBatches + 3;  // the warm-up takes about two, the phases one
constexpr uint64_t kSimulatedSteps = 4;
constexpr double kSlowStep = 0.25;  // seconds: a step this long averages its own noise

Result without_times(const char* status, const std::string& reason) {
  Result result;
  result.status = status;
  result.reason = reason;
  return result;
}

void add_marks(const Contention& contention, Result& result) {
  result.busy_ranks = contention.busy_ranks;
  if (!contention.busy_ranks.empty()) result.marks.emplace_back("busy CPUs");
  if (contention.has_threads) result.marks.emplace_back("thread on a rank's CPU");
}

// One case from its set-up to its result. Every call is collective.
class Trial {
 public:
  Trial(const Case& request, Runtime& runtime, const Settings& settings)
      : request(request), runtime_(runtime), settings_(settings), job_(runtime, settings.seed) {}

  void begin() {
    const Factory* make = find_variant(request.pattern().name, request.algorithm().name);
    runtime_.take_mark();  // an earlier case's, if that was unsupported
    forget_pages();
    try {
      if (make == nullptr) throw Unsupported("this runtime has no such variant");
      problem_ = (*make)(request, job_);
    } catch (const Unsupported& lack) {
      result_ = without_times("unsupported", lack.what());
      return;
    }
    problem_->set_up();
    runtime_.barrier();
    check();
    if (failure_.empty() && settings_.tracing.on) {
      result_.spans = trace_steps(*problem_, settings_);
      failure_ = job_.first_failure();
    }
    if (!is_timed()) return;
    if (simulator != nullptr) {
      result_.steps = std::min(kSimulatedSteps, problem_->longest_batch());
    } else {
      const double seconds = std::max(settings_.seconds / kBatchesInBudget, 3 * shortest_stretch());
      result_.steps = is_slow_ ? 1 : warm_up(*problem_, seconds);
    }
  }

  // A simulation has no noise, and its clock is free to read. There and in a slow case one batch tells all.
  bool wants_batches() const { return is_timed() && !is_slow_ && simulator == nullptr; }

  void add_batch(bool after_others) {
    core_latencies_.push_back(settings_.core_latency());
    if (after_others) warm_again(*problem_, (result_.steps + 3) / 4);
    if (!power_) power_.emplace(settings_.leads_node);
    batches_.push_back(time_batch(*problem_, result_.steps, settings_));
    if (!after_others) power_->sample();
  }

  Result finish(bool after_others) {
    if (problem_ == nullptr) return result_;
    if (is_timed()) {
      if (after_others && wants_batches()) warm_again(*problem_, (result_.steps + 3) / 4);
      finish_timing();
      check_again();
    }
    runtime_.barrier();  // nobody frees what another rank still reaches
    problem_.reset();
    return failure_.empty() ? result_ : without_times("wrong", failure_);
  }

  const Case& request;

 private:
  bool is_timed() const { return problem_ != nullptr && failure_.empty() && !settings_.check_only; }

  // Between two readings of the clock. A shorter one would tell more of the clock than of the steps.
  double shortest_stretch() const { return 10 * settings_.clock_tick; }

  // The digest is that of step kCheckedSteps. Where the steps before it leave no trace, a timed case starts
  // with the data of the last ones, and so learns whether it can afford more.
  void check() {
    const bool is_real = !settings_.check_only && simulator == nullptr;
    if (is_real && !problem_->remembers_steps()) job_.skipped = kCheckedSteps - kFewestCheckedSteps;
    const double seconds = run_checked_steps(*problem_, kCheckedSteps - job_.skipped, settings_);
    result_.digest = text(std::hex, std::setfill('0'), std::setw(16), runtime_.sum(problem_->digest()));
    is_slow_ = is_real && runtime_.max(seconds > std::max(kSlowStep, settings_.seconds) ? 1 : 0) != 0;
    if (job_.skipped > 0 && !is_slow_ && !settings_.brief)
      run_checked_steps(*problem_, job_.skipped, settings_);
    failure_ = job_.first_failure();

    for (const std::string& mark : {runtime_.take_mark(), is_real && job_.rank == 0 ? take_page_mark() : ""})
      if (!mark.empty()) result_.marks.push_back(mark);
  }

  // Phases get a batch of their own, because reading the clock at each would slow the others.
  void finish_timing() {
    std::optional<TrafficMeter> traffic;
    if (simulator == nullptr) traffic.emplace(runtime_);
    if (!power_) power_.emplace(settings_.leads_node && simulator == nullptr);
    const Batch with_phases = time_phases(*problem_, result_.steps, settings_, result_.phases);
    if (batches_.empty()) {
      batches_.push_back(with_phases);
      power_->sample();
      core_latencies_.push_back(settings_.core_latency());
    }
    std::sort(core_latencies_.begin(), core_latencies_.end());
    result_.core_latency = core_latencies_[core_latencies_.size() / 2];
    for (const Batch& batch : batches_) result_.batches.push_back(batch.seconds);
    std::vector<double> ordered = result_.batches;
    std::sort(ordered.begin(), ordered.end());
    const double median = ordered[ordered.size() / 2];
    result_.phase_scale = fit_phases(result_.phases, median);
    const uint64_t steps_in_stretch = problem_->prepares_off_the_clock() ? 1 : result_.steps;
    if (median * static_cast<double>(steps_in_stretch) < shortest_stretch())
      result_.marks.emplace_back("coarse clock");
    if (!traffic) {
      result_.no_watts = "a simulation has no energy counters";
      return;
    }
    result_.transport = traffic->transport(request, result_.steps, settings_.node_of);
    power_->report(runtime_, result_);
    for (int node = 0; node < settings_.nodes; ++node) {
      std::sort(batches_.begin(), batches_.end(),
                [node](const Batch& a, const Batch& b) { return a.on_node[node] < b.on_node[node]; });
      result_.node_seconds.push_back(batches_[batches_.size() / 2].on_node[node]);
    }
  }

  void check_again() {
    problem_->verify();
    problem_->verify_totals();
    if (!is_slow_ && !settings_.brief) {
      problem_->start_batch();
      run_checked_steps(*problem_, 1, settings_);
    }
    failure_ = job_.first_failure();
  }

  Runtime& runtime_;
  const Settings& settings_;
  Job job_;
  std::unique_ptr<Problem> problem_;
  Result result_;
  std::string failure_;
  bool is_slow_ = false;
  std::vector<Batch> batches_;
  std::vector<double> core_latencies_;
  std::optional<PowerMeter> power_;
};

}  // namespace

void measure_in_turns(const std::vector<const Case*>& requests, Runtime& runtime, const Settings& settings,
                      const OnTurn& on_turn, const OnResult& on_result) {
  std::optional<ContentionMeter> meter;
  if (!settings.check_only && !settings.oversubscribed && simulator == nullptr) meter.emplace();
  std::deque<Trial> trials;
  for (const Case* request : requests) {
    on_turn(*request);
    trials.emplace_back(*request, runtime, settings).begin();
  }
  const bool alone = trials.size() == 1;
  for (int batch = 0; batch < kBatches; ++batch)
    for (Trial& trial : trials) {
      if (!trial.wants_batches()) continue;
      if (!alone) on_turn(trial.request);
      trial.add_batch(!alone);
    }

  const Contention contention = meter ? meter->read(runtime) : Contention();
  std::optional<double> floor;  // the same for all variants of a problem
  for (Trial& trial : trials) {
    if (!alone) on_turn(trial.request);
    Result result = trial.finish(!alone);
    if (!result.batches.empty() && simulator == nullptr) {
      if (!floor) floor = measure_floor(trial.request.plan(), runtime);
      result.floor = *floor;
      add_marks(contention, result);
    }
    on_result(trial.request, result);
  }
}

}  // namespace pgasbench
