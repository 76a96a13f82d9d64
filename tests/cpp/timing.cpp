// Takes problems that only count and sleep through the timing code, and prints what it did with them.

#include <chrono>
#include <iostream>
#include <thread>

#include "common/batches.hpp"
#include "common/clock.hpp"
#include "common/measure.hpp"
#include "tests/cpp/threads.hpp"

namespace pgasbench::test {

std::string steps_taken;  // by rank 0: each step's problem, in capitals if it was checked

class Sleeper final : public Problem {
 public:
  // With `in_turn`, only one rank sleeps in a step.
  Sleeper(Job& job, char name, int milliseconds, bool in_turn = false)
      : Problem(job), name_(name), milliseconds_(milliseconds), in_turn_(in_turn) {}

  void set_up() override {}
  void prepare() override {}
  void verify() override {}
  uint64_t digest() override { return job.data_step(); }
  bool remembers_steps() const override { return false; }
  bool prepares_off_the_clock() const override { return in_turn_; }

  void run_step() override {
    if (job.rank == 0) steps_taken += static_cast<char>(job.checked ? std::toupper(name_) : name_);
    if (!in_turn_ || static_cast<int>(job.step % 2) == job.rank)
      std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds_));
  }

 private:
  char name_;
  int milliseconds_;
  bool in_turn_;
};

Json measured(int milliseconds, bool brief, const std::vector<std::string>& variants) {
  std::vector<Case> cases;
  for (const std::string& variant : variants) {
    cases.emplace_back("rate/" + variant, 2);
    register_variant("rate", variant, [=](const Case& /*request*/, Job& job) {
      return std::make_unique<Sleeper>(job, variant[0], milliseconds);
    });
  }
  std::vector<const Case*> group;
  for (const Case& request : cases) group.push_back(&request);
  Settings settings;
  settings.seconds = 0.001;
  settings.brief = brief;
  steps_taken.clear();
  Result last;
  run_ranks(2, [&](Threads& runtime) {
    measure_in_turns(
        group, runtime, settings, [](const Case& /*request*/) {},
        [&](const Case& /*request*/, const Result& result) {
          if (runtime.rank() == 0) last = result;
        });
  });
  return Json().add("steps", steps_taken).add("batches", last.batches).add("digest", last.digest);
}

double seconds_with_a_slow_rank_in_each_step() {
  double seconds = 0;
  run_ranks(2, [&](Threads& runtime) {
    Job job(runtime, 1);
    Sleeper problem(job, 's', 20, true);
    const Batch batch = time_batch(problem, 4, Settings());
    if (runtime.rank() == 0) seconds = batch.seconds;
  });
  return seconds;
}

// Of 1,000 offers that come back to back, with a library whose progress is slow.
Json progress_made(bool checked) {
  struct Counter final : PhaseWatcher {
    void leaving(Phase phase) override { as_phase += phase != Phase::none ? 1 : 0; }
    int as_phase = 0;
  } counter;
  int calls = 0;
  run_ranks(1, [&](Threads& runtime) {
    runtime.on_progress = [&] { ++calls, std::this_thread::sleep_for(std::chrono::microseconds(10)); };
    Job job(runtime, 1);
    job.checked = checked;
    job.watcher = &counter;
    for (int offer = 0; offer < 1000; ++offer) job.worked_on(Job::kProgressInterval, 0);
  });
  return Json().add("calls", calls).add("as_phase", counter.as_phase);
}

// The phases of three calls for progress, of which the library takes long over the last.
std::vector<std::string> phases_of_polls() {
  struct Names final : PhaseWatcher {
    void leaving(Phase phase) override {
      if (phase != Phase::none) all.emplace_back(kPhaseNames[static_cast<size_t>(phase)]);
    }
    std::vector<std::string> all;
  } names;
  run_ranks(1, [&](Threads& runtime) {
    runtime.on_progress = [&] { keep_busy(names.all.size() == 2 ? 50'000'000 : 0); };
    Job job(runtime, 1);
    job.watcher = &names;
    while (names.all.size() < 3) job.worked_on(Job::kProgressInterval, 0);
  });
  return names.all;
}

}  // namespace pgasbench::test

int main() {
  using namespace pgasbench::test;
  std::cout << pgasbench::Json()
                   .add("turns", measured(2, false, {"put", "get"}))
                   .add("brief", measured(2, true, {"put"}))
                   .add("slow", measured(260, false, {"put"}))
                   .add("slowest", seconds_with_a_slow_rank_in_each_step())
                   .add("timed_progress", progress_made(false))
                   .add("checked_progress", progress_made(true))
                   .add("polls", phases_of_polls())
                   .str()
            << '\n';
}
