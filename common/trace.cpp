#include "common/trace.hpp"

#include <string_view>

#include "common/clock.hpp"
#include "common/stall.hpp"

namespace pgasbench {
namespace {

class Recorder final : public PhaseWatcher {
 public:
  explicit Recorder(int64_t start) : since_(start) { spans_.reserve(kUsualSpans); }

  void begin_step(int step) { step_ = step; }

  void leaving(Phase phase) override {
    if (phase == Phase::none) {
      end_span("other");
    } else {
      end_span(kPhaseNames[static_cast<size_t>(phase)]);
    }
  }

  // Gives a name to the time since the last span. A phase that follows itself stays one span.
  void end_span(std::string_view name) {
    const int64_t now = nanoseconds();
    if (!spans_.empty() && spans_.back().name == name && spans_.back().step == step_) {
      spans_.back().end = now;
    } else {
      spans_.push_back({name, step_, since_, now});
    }
    since_ = now;
  }

  std::string json(int64_t origin) const {
    std::vector<std::string> encoded;
    encoded.reserve(spans_.size());
    for (const Span& span : spans_)
      encoded.push_back(
          text("[\"", span.name, "\",", span.step, ",", span.start - origin, ",", span.end - origin, "]"));
    return "[" + join(encoded, ",") + "]";
  }

 private:
  static constexpr size_t kUsualSpans = 4096;

  struct Span {
    std::string_view name;
    int step;
    int64_t start;
    int64_t end;
  };

  std::vector<Span> spans_;
  int step_ = 0;
  int64_t since_;
};

// Clocks of different nodes do not agree, so times count from a barrier. The ranks of one node share a
// clock and take the first of their exits, which keeps the order of their events exact.
int64_t first_on_node(int64_t mine, Runtime& runtime, const Settings& settings) {
  std::vector<uint64_t> negated(settings.nodes);
  negated[settings.node] = INT64_MAX - mine;
  runtime.all_reduce(negated.data(), negated.size(), Reduce::max);
  return INT64_MAX - static_cast<int64_t>(negated[settings.node]);
}

}  // namespace

std::vector<std::string> trace_steps(Problem& problem, const Settings& settings) {
  Job& job = problem.job;
  const Tracing& tracing = settings.tracing;
  problem.start_batch();
  job.runtime.barrier();
  const int64_t left_barrier = nanoseconds();
  Recorder recorder(left_barrier);
  job.checked = true;
  job.watcher = &recorder;
  for (int step = 1; step <= kTracedSteps; ++step) {
    ++job.step;
    recorder.begin_step(step);
    if (job.rank == tracing.slow_rank && step == tracing.slow_step) {
      stall(job.runtime, static_cast<int64_t>(1e6 * tracing.delay));
      recorder.end_span("delay");
    }
    job.phase(Phase::rewrite);
    problem.prepare();
    job.phase(Phase::none);
    problem.run_step();
    job.phase(Phase::none);
    problem.verify();
    recorder.end_span("check");
  }
  job.watcher = nullptr;
  job.checked = false;
  problem.verify_totals();
  return job.runtime.gather(recorder.json(first_on_node(left_barrier, job.runtime, settings)));
}

}  // namespace pgasbench
