// A run: the command line, the seeded schedules, the verdict and the cost.
#pragma once

#include <algorithm>
#include <charconv>
#include <locale>
#include <random>
#include <string>
#include <vector>

#include "support/directions.hpp"

namespace lesson {

class Run {
 public:
  Run(int argc, char** argv) {
    prepare_layer();
    runtime::start(argc, argv);
    std::locale::global(std::locale::classic());  // a library may have adopted a decimal comma
    for (int i = 1; i < argc; ++i) {
      const std::string option = argv[i];
      if (option == "--seed") {
        seed_ = number(option, argv[++i], 0, 1L << 62);
      } else if (option == "--schedules") {
        schedules_ = number(option, argv[++i], 1, 10000);
      } else if (option == "--cost") {
        cost_ = true;
      } else if (option == "--slow-rank") {
        cost_ = slow_rank_ = true;
      } else {
        refuse("Unknown option " + option + ". Use --seed N, --schedules K, --cost or --slow-rank.");
      }
    }
    if (ranks < 2 || ranks > kMostRanks) refuse("Start a lesson on 2 to 16 ranks.");
    open_stage();
    if (!directed && !cost_) refuse("This build is for timing. Give it --cost.");
    announce("the strict layer holds ranks and transfers back, as far as the standard allows");
    if (cost_) {
      schedules_ = 100;
      length_ = kMostSteps;
    }
  }
  virtual ~Run() = default;

  // `for (long step : run)` counts from 1, through all the schedules.
  struct Steps {
    Run& run;
    long operator*() const { return run.step_; }
    void operator++() { run.advance(); }
    bool operator!=(const Steps&) const { return !run.over_; }
  };
  Steps begin() {
    runtime::barrier();
    if (stage->failed) refuse("The program broke a rule before its first step.");
    begin_schedule();
    enter_step();
    return {*this};
  }
  Steps end() { return {*this}; }

  // The length of an array that every step can index.
  long slots() const { return schedules_ * length_ + 1; }

  // Prints the verdict or the cost, shuts the runtime down and gives the exit status.
  int finish() {
    if (!over_) refuse("The program left its loop early. Let it run every step.");
    if (me == 0 && cost_) say("cost: " + cost());
    if (me == 0 && !cost_) {
      say("verdict: passed " + std::to_string(passed_) + " of " + std::to_string(finished_) + " schedules");
    }
    runtime::stop();
    return passed_ == finished_ ? 0 : 1;
  }

  // The word that `rank` has to offer in `step`.
  static long value(int rank, long step) { return 100 * step + rank; }

  void check(long seen, long wanted, const std::string& where) const {
    if (seen != wanted) misread(me, step_, seen, wanted, where);
  }

 protected:
  virtual void before_step() {}
  virtual void after_step() {}
  virtual void judge() {}  // On rank 0, once every rank has finished a schedule.
  virtual std::string cost() {
    std::sort(seconds_.begin(), seconds_.end());
    return decimal(1e6 * seconds_[seconds_.size() / 2] / length_) + " us per step";
  }

  static std::string decimal(double number) {
    char text[32];
    std::snprintf(text, sizeof text, "%.2f", number);
    return text;
  }

  static void misread(int rank, long step, long seen, long wanted, const std::string& where) {
    fail(rank, step,
         "read " + std::to_string(seen) + " from " + where + ", and it should have been " +
             std::to_string(wanted));
  }

  static void announce(const std::string& shim) {
    if (me == 0 && directed) say("shim: " + shim);
  }

  long turn() const { return (step_ - 1) % length_; }  // The step's place in its schedule.
  long first_step() const { return step_ - turn(); }

  // A number that the seed and the step decide, the same on every rank.
  unsigned long draw() const { return std::mt19937_64((seed_ + finished_) * 1UL * kMostSteps + turn())(); }
  bool late() const { return directed && static_cast<int>(draw() % ranks) == me; }

  long step_ = 1, length_ = 4, schedules_ = 1;
  bool cost_ = false, slow_rank_ = false;
  bool in_step_ = false;  // Ranks take turns call by call, where otherwise one lags.

 private:
  static long number(const std::string& option, const char* argument, long least, long most) {
    const std::string text = argument == nullptr ? "" : argument;
    long value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || *end != '\0' || value < least || value > most) {
      refuse(option + " needs a whole number from " + std::to_string(least) + " to " + std::to_string(most) +
             ".");
    }
    return value;
  }

  void enter_step() {
    sources.clear();
    before_step();
    if (turn() == 0) started_ = now();
    self().step.store(step_, std::memory_order_release);
  }

  void advance() {
    after_step();
    if (turn() == length_ - 1) end_schedule();
    if (over_) return;
    ++step_;
    enter_step();
  }

  void end_schedule() {
    constexpr double kSecondsOfTiming = 0.3;
    meet();
    seconds_.push_back(now() - started_);
    spent_ += seconds_.back();
    if (me == 0) {
      judge();
      stage->enough = cost_ && spent_ > kSecondsOfTiming;
    }
    meet();
    passed_ += !stage->failed;
    const bool last = ++finished_ == schedules_ || stage->enough;
    meet();
    begin_schedule();
    over_ = last;
  }

  void begin_schedule() {
    if (me == 0) {
      stage->failed = false;
      direct(seed_ + finished_, in_step_);
    }
    meet();
  }

  long seed_ = 1, passed_ = 0, finished_ = 0;
  double started_ = 0, spent_ = 0;
  std::vector<double> seconds_;
  bool over_ = false;
};

}  // namespace lesson
