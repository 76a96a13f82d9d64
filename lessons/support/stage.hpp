// The stage: memory that a lesson's ranks share behind the runtime's back. Through it one rank can be
// late until another has made its mistake, however fast or loaded the machine is.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>

namespace lesson {

// What support/RUNTIME.hpp supplies.
namespace runtime {
inline void start(int& argc, char**& argv);
inline void stop();
inline long from_rank_0(long value);
inline void barrier();  // Also publishes this rank's stores.
inline void serve();    // Lets other ranks' operations on this rank advance.
inline void deliver();  // Completes whatever the shim still holds.
}  // namespace runtime

inline int me = 0;
inline int ranks = 0;

constexpr int kMostRanks = 16;
constexpr int kMostSteps = 20;  // In one schedule.

struct Actor {
  std::atomic<long> step;
  std::atomic<long> polls;    // Rises for as long as the rank waits for something.
  std::atomic<bool> blocked;  // In a call that waits where the polls cannot be counted.
  std::atomic<int> awaits;    // Above 0 inside await().
  std::atomic<long> meetings;
  long notes[kMostSteps][kMostRanks];  // For rank 0 to judge when the schedule is over.
};

struct Stage {
  Actor actors[kMostRanks];
  std::atomic<long> events;
  std::atomic<int> evidence_lines;
  std::atomic<bool> failed, enough, slept, reporting, hung;
};

inline Stage* stage = nullptr;
inline bool directed = false;  // False while a cost is timed: nobody is late and nothing is held.

inline Actor& self() { return stage->actors[me]; }

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline void say(const std::string& line) {
  std::fputs((line + "\n").c_str(), stdout);
  std::fflush(stdout);
}

inline void evidence(int rank, long step, const std::string& text) {
  say("evidence: rank " + std::to_string(rank) + ", step " + std::to_string(step) + ": " + text);
}

[[noreturn]] inline void refuse(const std::string& reason) {
  std::fprintf(stderr, "error: %s\n", reason.c_str());
  std::_Exit(2);
}

inline void open_stage() {
  const long key = runtime::from_rank_0(std::chrono::system_clock::now().time_since_epoch().count());
  const std::string name = "/lesson-" + std::to_string(key);
  int file = -1;
  if (me == 0) {
    file = shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
    if (file < 0 || ftruncate(file, sizeof(Stage)) != 0) refuse("No room in /dev/shm. Free some.");
  }
  runtime::barrier();
  if (me != 0) file = shm_open(name.c_str(), O_RDWR, 0);
  runtime::barrier();
  if (me == 0) shm_unlink(name.c_str());
  void* memory = mmap(nullptr, sizeof(Stage), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) refuse("This rank shares no memory with rank 0. Start all ranks on one host.");
  close(file);
  stage = static_cast<Stage*>(memory);
}

// One turn of a waiting loop. It gives the core away, since the awaited rank may need it.
inline void poll() {
  if (!directed) return;
  ++self().polls;
  std::this_thread::sleep_for(std::chrono::microseconds(50));
}

template <class Condition>
void await(Condition holds) {
  ++self().awaits;
  while (!holds()) {
    runtime::serve();
    poll();
    if (!directed) std::this_thread::yield();
  }
  --self().awaits;
}

// Lives for as long as a blocking call does.
struct Blocked {
  explicit Blocked(bool may_wait = true) { self().blocked = may_wait; }
  ~Blocked() { self().blocked = false; }
};

// A barrier that completes nothing.
inline void meet() {
  const long meeting = ++self().meetings;
  for (int rank = 0; rank < ranks; ++rank) await([&] { return stage->actors[rank].meetings >= meeting; });
}

// Lasts until every other rank has finished a step, or waits within it.
class Delay {
 public:
  explicit Delay(long step) : step_(step) {}

  bool over() {
    for (; rank_ < ranks; ++rank_, polls_before_ = -1) {
      if (rank_ != me && !has_had_its_chance(stage->actors[rank_])) return false;
      ++stage->events;
    }
    return true;
  }

 private:
  static constexpr long kPollsOfAWait = 10;
  static constexpr double kPatience = 0.4;  // Seconds. Only a wait that no wrapper sees uses them up.

  bool has_had_its_chance(const Actor& other) {
    if (polls_before_ < 0) start_ = now();
    if (polls_before_ < 0 || other.step < step_) polls_before_ = other.polls;
    const bool waits = other.blocked || other.polls >= polls_before_ + kPollsOfAWait;
    return other.step > step_ || waits || now() > start_ + kPatience;
  }

  long step_, polls_before_ = -1;
  int rank_ = 0;
  double start_ = 0;
};

inline void give_way(long step) {
  Delay delay(step);
  await([&] { return delay.over(); });
}

// Waits until `rank` is inside its runtime, which may be never.
inline void await_entry(int rank) {
  const Actor& other = stage->actors[rank];
  await([&] { return other.step >= self().step; });
  const long polls_before = other.polls;
  await([&] { return other.polls > polls_before || other.blocked; });
}

// Stands still in a hang.
inline long events_so_far() {
  long events = stage->events;
  for (int rank = 0; rank < ranks; ++rank) events += stage->actors[rank].step;
  return events;
}

// Blames a rank that stays outside its runtime, if there is one.
inline void report_hang() {
  long polls[kMostRanks];
  for (int rank = 0; rank < ranks; ++rank) polls[rank] = stage->actors[rank].polls;
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  for (int rank = 0; rank < ranks; ++rank) {
    const Actor& actor = stage->actors[rank];
    if (actor.polls != polls[rank] || actor.blocked || actor.awaits > 0) continue;
    return evidence(rank, actor.step,
                    "spun without polling the runtime, until the watchdog ended the program");
  }
  evidence(me, self().step, "waited for something that never came, until the watchdog ended the program");
}

// Ends a hung program. A rank that had little of a core may only be starved, so it gets longer.
inline void watch(const std::atomic<bool>& over) {
  long events = -1;
  double since = 0;
  std::clock_t used = 0;
  while (!over && !stage->hung) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (events != events_so_far()) {
      events = events_so_far();
      since = now();
      used = std::clock();
    }
    const bool spun = std::clock() - used > CLOCKS_PER_SEC / 3;
    if (now() - since < (spun ? 0.7 : 5)) continue;
    if (stage->reporting.exchange(true)) continue;
    report_hang();
    stage->hung = true;
  }
  if (stage->hung) std::_Exit(1);
}

inline int skip_sleep() {
  if (stage != nullptr && !stage->slept.exchange(true)) {
    evidence(me, self().step, "a sleep was skipped, because another rank can always be later than that");
  }
  return 0;
}

}  // namespace lesson
