// Takes one case through the layer's schedules. A strict binary has this in place of common/measure.cpp.
// After a finding the ranks' state means nothing, so it ends the launch, and its case gets no result.

#include <cctype>
#include <iomanip>

#include "common/measure.hpp"
#include "common/problem.hpp"
#include "strict/mailbox.hpp"
#include "strict/memory.hpp"

// The linker sends the spin loops' calls of idle() here, so that one on plain loads gives way too.
void strict_idle() __asm__("__wrap__ZN9pgasbench4idleEv");
void strict_idle() {
  if (!strict::is_scheduling()) return;
  const strict::Entry entry("a spin loop");
  strict::note_poll(strict::me, strict::current_call().site());
}

namespace pgasbench {
namespace {

// The others can get two steps ahead, which brings them back to the first of two buffers.
constexpr int kStepsInSchedule = 3;

class CheckWatcher final : public PhaseWatcher {
  void leaving(Phase /*phase*/) override { strict::point(); }

  void failed(const std::string& failure) override {
    std::string sentence = failure + ".";
    sentence[0] = static_cast<char>(std::toupper(sentence[0]));
    strict::report_mismatch(sentence);
  }
};

// The others are waiting when it begins, so what follows does not depend on how they got there.
void begin_schedule(Runtime& runtime, uint64_t seed, int number) {
  runtime.barrier();
  if (runtime.rank() == 0) {
    strict::hold();
    strict::begin(strict::schedule_of(seed, number));
  }
  runtime.barrier();
}

uint64_t sweep(const Factory& make, const Case& request, Runtime& runtime, uint64_t seed) {
  Job job(runtime, seed);
  CheckWatcher watcher;
  job.watcher = &watcher;
  const int schedules = strict::schedules_in_sweep();
  begin_schedule(runtime, seed, static_cast<int>(seed % schedules));
  std::unique_ptr<Problem> problem = make(request, job);
  problem->set_up();
  job.checked = true;
  // The first comes again at the end, so that what a destructor must wait for is still in flight.
  for (int number = 0; number <= schedules; ++number) {
    begin_schedule(runtime, seed, number);
    if (number > 0) problem->start_batch();
    for (int step = 0; step < kStepsInSchedule; ++step) {
      ++job.step;
      strict::point();
      problem->prepare();
      problem->run_step();
      job.phase(Phase::none);
      problem->verify();
    }
    problem->verify_totals();
  }
  const uint64_t digest = runtime.sum(problem->digest());
  begin_schedule(runtime, seed, 0);  // nobody frees what another rank still reaches
  return digest;
}

}  // namespace

Result measure(const Case& request, Runtime& runtime, const Settings& settings) {
  Result result;
  const Factory* make = find_variant(request.pattern().name, request.algorithm().name);
  strict::report_crashes();
  strict::forget_arrival();
  strict::apart = strict::gave_pointer = false;
  try {
    if (make == nullptr) throw Unsupported("this runtime has no such variant");
    result.digest =
        text(std::hex, std::setfill('0'), std::setw(16), sweep(*make, request, runtime, settings.seed));
    // A variant that took pointers has another path, for ranks on other nodes.
    strict::apart = runtime.max(strict::gave_pointer ? 1 : 0) != 0;
    if (strict::apart) sweep(*make, request, runtime, settings.seed);
  } catch (const Unsupported& lack) {
    if (result.digest.empty()) result.status = "unsupported", result.reason = lack.what();
  }
  runtime.barrier();
  return result;
}

}  // namespace pgasbench
