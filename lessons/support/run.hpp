// A run: the command line, the seeded schedules, the checks and the cost.
#pragma once

#include <algorithm>
#include <charconv>
#include <locale>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "support/layer_calls.hpp"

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
      } else if (option == "--probe") {
        probing_ = true;
      } else {
        refuse("Unknown option " + option + ". Use --seed N, --schedules K, --cost, --slow-rank or --probe.");
      }
    }
    if (ranks < 2 || ranks > kMostRanks) refuse("Start a lesson on 2 to 16 ranks.");
    open_shared_notes();
    if (!kOnLayer && !cost_) refuse("This build is for timing. Give it --cost.");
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
    for (long step = 1; kOnLayer && step <= schedules_ * length_; ++step)
      for (const long word : words_to_check(step)) ++unchecked_[word], foreseen_.insert(word);
    begin_schedule();
    delivered_before_ = deliveries();
    enter_step();
    while (sits_out() && !over_) advance();
    return {*this};
  }
  Steps end() { return {*this}; }

  // The length of an array that every step can index. Some MPICH releases misplace a window of odd length.
  long slots() const { return schedules_ * length_ + 2; }

  // Says what was left undone, or the cost, and shuts the runtime down. Returns main's status.
  int finish() {
    if (!over_) dropped("the program left its loop early"), std::exit(1);
    if (me == 0 && cost_) tell("cost", cost());
    const auto unchecked =
        std::find_if(unchecked_.begin(), unchecked_.end(), [](auto each) { return each.second > 0; });
    if (!cost_ && unchecked != unchecked_.end())
      fail("dropped", me, unchecked->first / 100,
           "no run.check asked for " + std::to_string(unchecked->first));
    if (!cost_ && kOnLayer) require_work();
    strict::write_record(strict::record("finished"));
    runtime::stop();
    return 0;
  }

  // The word that `rank` has to offer in `step`. In a probe a rank's own words differ from what the others
  // take them for, so a check that still passes has not read what was sent.
  static long value(int rank, long step) {
    const long word = plain_value(rank, step);
    if (probing_ && rank != me) foreseen_.insert(word);
    return probing_ && rank == me ? word + 50 : word;
  }

  void check(long seen, long wanted, const std::string& where) const {
    if (kOnLayer) --unchecked_[wanted];
    if (probing_ && seen == wanted && foreseen_.count(wanted) != 0)
      dropped("the word that it checked as " + where + " did not come from the rank that makes it");
    if (!probing_ && seen != wanted) misread(me, step_, seen, wanted, where);
  }

 protected:
  // What this rank must ask for in its checks, for one step.
  virtual std::vector<long> words_to_check(long /*step*/) const { return {}; }
  virtual void require_work() {}  // After the last step.
  virtual bool sits_out() const { return false; }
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
    const bool is_later =
        wanted >= 100 && seen > wanted && (seen - wanted) % 100 == 0 && seen - wanted <= 100 * kMostSteps;
    const std::string read = "read " + std::to_string(seen) + " from " + where;
    const std::string text = read + ", and it should have been " + std::to_string(wanted);
    strict::write_record(
        strict::noticed_by(rank, read, finding_at(is_later ? "overwritten" : "misread", rank, step, text)));
  }

  void dropped(const std::string& text) const { fail("dropped", me, step_, text); }

  static long plain_value(int rank, long step) { return 100 * step + rank; }
  long delivered() const { return deliveries() - delivered_before_; }

  static void announce(const std::string& shim) {
    if (me == 0 && kOnLayer) tell("shim", shim);
  }

  long turn() const { return (step_ - 1) % length_; }  // The step's place in its schedule.
  long first_step() const { return step_ - turn(); }

  // A number that the seed and the step decide, the same on every rank.
  unsigned long draw() const { return std::mt19937_64((seed_ + finished_) * 1UL * kMostSteps + turn())(); }
  bool late() const { return kOnLayer && static_cast<int>(draw() % ranks) == me; }

  long step_ = 1, length_ = 4, schedules_ = 1;
  bool cost_ = false, slow_rank_ = false;
  static inline bool probing_ = false;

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
    if (kOnLayer) targets.clear();
    before_step();
    if (turn() == 0) started_ = now();
    own_notes().step.store(step_, std::memory_order_release);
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
      strict::write_record(strict::record("complete"));
      shared_notes->enough = cost_ && spent_ > kSecondsOfTiming;
    }
    meet();
    const bool last = ++finished_ == schedules_ || shared_notes->enough;
    meet();
    begin_schedule();
    over_ = last;
  }

  void begin_schedule() {
    if (me == 0) start_schedule(seed_, finished_);
    meet();
  }

  long seed_ = 1, finished_ = 0, delivered_before_ = 0;
  mutable std::map<long, long> unchecked_;  // How often each word has yet to be.
  static inline std::set<long> foreseen_;   // The words that this rank can know without being sent them.
  double started_ = 0, spent_ = 0;
  std::vector<double> seconds_;
  bool over_ = false;
};

}  // namespace lesson
