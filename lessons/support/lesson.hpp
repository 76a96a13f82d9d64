// Each lesson's schedule: who is late and when, what is held back, and what counts as a failure.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "support/run.hpp"

namespace lesson {

// The lessons in which each rank hands a word to its right neighbour.
class Ring : public Run {
 public:
  using Run::Run;

 private:
  std::vector<long> words_to_check(long step) const override {
    return {plain_value((me + ranks - 1) % ranks, step)};
  }
};

class Deadlock : public Ring {
 public:
  using Ring::Ring;
};

class Arrival : public Ring {
 public:
  Arrival(int argc, char** argv) : Ring(argc, argv) {
    // Ranks that share cores would time the operating system, so they count instead.
    crowded_ = cost_ && !slow_rank_ && kOnLayer;
    slow_rank_ |= crowded_;
    if (slow_rank_) schedules_ = length_ = 1;
  }

  // This step's word. One rank takes long over it.
  long compute() {
    ++computed_;
    if (slow_rank_ && me == 0) count_stalled();
    if (!slow_rank_ && late()) give_way();
    return value(me, step_);
  }

 private:
  void after_step() override { own_notes().notes[0][0] = 1; }

  void require_work() override {
    if (computed_ < step_) dropped("it has not called run.compute in every step");
  }

  void count_stalled() {
    give_way();
    for (int rank = 1; rank < ranks; ++rank) stalled_ += shared_notes->per_rank[rank].notes[0][0] == 0;
  }

  std::string cost() override {
    if (!slow_rank_) return Run::cost();
    const std::string count = std::to_string(stalled_) + (stalled_ == 1 ? " rank" : " ranks");
    // A ring is symmetric: a rank waits for as many ranks as wait for it.
    if (crowded_) return count + " to wait for per step (a time would need a core for each rank)";
    return count + " stalled by one slow rank";
  }

  int stalled_ = 0;
  long computed_ = 0;
  bool crowded_ = false;
};

// The lessons in which two ranks talk to each other.
class Pair : public Run {
 public:
  Pair(int argc, char** argv) : Run(argc, argv) {
    if (ranks != 2) refuse("Start this lesson on 2 ranks.");
  }
};

class Reuse : public Pair {
 public:
  using Pair::Pair;

  // Reads a word. One rank takes long over it.
  long read(const volatile long* word) const {
    if (late() && turn() + 1 < length_) give_way();
    return *word;
  }

 private:
  std::vector<long> words_to_check(long step) const override { return {plain_value(1 - me, step)}; }
};

// The lessons in which two ranks take turns to send a word.
class Alternating : public Pair {
 public:
  using Pair::Pair;

 private:
  std::vector<long> words_to_check(long step) const override {
    return std::vector<long>(step % 2 != me, plain_value(1 - me, step));
  }
};

class Ordering : public Alternating {
 public:
  using Alternating::Alternating;
};

class Completion : public Alternating {
 public:
  using Alternating::Alternating;
  Completion(int argc, char** argv, const long& buffer) : Alternating(argc, argv), buffer_(&buffer) {}

 private:
  void after_step() override {
    if (kOnLayer && buffer_ != nullptr && step_ % 2 == me && *buffer_ != -1)
      dropped("the buffer did not get its next use");
  }

  const long* buffer_ = nullptr;
};

class LostUpdate : public Run {
 public:
  using Run::Run;

  // Records the place in the queue that this rank takes for its own.
  void claim(long place) const {
    own_notes().notes[turn()][0] = place;
    own_notes().notes[turn()][1] = 1;
  }

 private:
  // Places that follow from a formula, and not from the queue, then leave gaps.
  bool sits_out() const override { return probing_ && me == ranks - 1; }

  void require_work() override {
    if (me != 0 && !probing_ && delivered() < step_)
      dropped("its places did not come from the queue on rank 0");
  }

  void before_step() override {
    own_notes().notes[turn()][1] = 0;
    if (kOnLayer) meet();
  }

  void judge() override {
    std::vector<std::tuple<long, long, int>> claims;
    for (long i = 0; i < length_; ++i) {
      for (int rank = 0; rank < ranks - probing_; ++rank) {
        const long* notes = shared_notes->per_rank[rank].notes[i];
        if (notes[1] == 0) return fail("dropped", rank, first_step() + i, "it did not call run.claim");
        claims.emplace_back(notes[0], first_step() + i, rank);
      }
    }
    std::sort(claims.begin(), claims.end());
    for (const auto& [place, step, rank] : claims) {
      if (place != next_place_ && probing_)
        return fail("dropped", rank, step, "its place did not come from the queue");
      if (place != next_place_) misread(rank, step, place, next_place_, "the queue's tail");
      next_place_ = place + 1;
    }
  }

  long next_place_ = 0;
};

class Progress : public Pair {
 public:
  Progress(int argc, char** argv) : Pair(argc, argv) {}

  // For the runtimes in which shared memory lands a flag without its target's help.
  void imitate_software_transport() const {
    announce("a flag lands only while its target is inside the runtime, as on a software transport");
  }

 private:
  void before_step() override { own_notes().notes[turn()][0] = moment(); }

  void after_step() override {
    if (!kOnLayer || step_ % 2 == me) return;
    const RankNotes& other = shared_notes->per_rank[1 - me];
    if (other.step < step_ || !is_after(1 - me, other.notes[turn()][0]) || delivered() < ++waits_)
      fail("early", me, step_, "it went on before its flag had been raised");
  }

  long waits_ = 0;
};

class HotSpot : public Run {
 public:
  HotSpot(int argc, char** argv) : Run(argc, argv) {
    if (ranks < 4) refuse("Start this lesson on 4 to 16 ranks.");
    announce("readers are counted turn by turn, as if every rank had a core and all gets took equally long");
    length_ = cost_ ? kMostSteps : 8;  // A random order must not pile up first in all of them.
    if (cost_) schedules_ = 1;
  }

  // A seed of this rank's own.
  unsigned long seed() const { return draw() + me; }

  void check_all(const std::vector<long>& words) const {
    for (int rank = 0; rank < ranks; ++rank) {
      check(words.at(rank), value(rank, 1), "rank " + std::to_string(rank));
    }
  }

 private:
  std::vector<long> words_to_check(long /*step*/) const override {
    std::vector<long> words;
    for (int rank = 0; rank < ranks; ++rank)
      if (rank != me) words.push_back(plain_value(rank, 1));
    return words;
  }

  void require_work() override {
    if (delivered() < step_) dropped("it has not read the other ranks' words in every step");
  }

  void after_step() override {
    targets.resize(ranks, me);
    std::copy(targets.begin(), targets.end(), own_notes().notes[turn()]);
  }

  // How many other ranks aim their get number `get` at the busiest rank, and which rank that is.
  std::pair<int, int> busiest(long step, int get) const {
    std::vector<int> readers(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      const long source = shared_notes->per_rank[rank].notes[step][get];
      if (source != rank) ++readers.at(source);
    }
    const auto most = std::max_element(readers.begin(), readers.end());
    return {*most, static_cast<int>(most - readers.begin())};
  }

  // A random order piles up now and then. A hot spot does so in most turns, or first in every step.
  void judge() override {
    std::vector<std::tuple<long, int, int>> piles;
    long first_piles = 0;
    for (long step = 0; step < length_; ++step) {
      for (int get = 0; get < ranks; ++get) {
        const auto [readers, rank] = busiest(step, get);
        readers_ += readers;
        busy_turns_ += readers > 0;
        if (readers < ranks - 1) continue;
        piles.emplace_back(first_step() + step, get, rank);
        first_piles += get == 0;
      }
    }
    if (2 * static_cast<long>(piles.size()) <= length_ * ranks && first_piles < length_) return;
    for (const auto& [step, get, rank] : piles) {
      fail("hot-spot", rank, step,
           "had " + std::to_string(ranks - 1) + " readers at once in turn " + std::to_string(get + 1) +
               ", and it could have had 1");
    }
  }

  std::string cost() override {
    return decimal(readers_ / std::max(busy_turns_, 1L)) +
           " readers at one rank at once (the busiest, on average)";
  }

  double readers_ = 0;
  long busy_turns_ = 0;
};

}  // namespace lesson
