// What a lesson's ranks share behind the runtime's back: the notes that rank 0 judges.
// A checked build has LESSON_STRICT and runs on the strict layer. A build that is timed has neither.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include "strict/records.hpp"

namespace lesson {

// What support/RUNTIME.hpp supplies.
namespace runtime {
inline void start(int& argc, char**& argv);
inline void stop();
inline long from_rank_0(long value);
inline void barrier();  // Also publishes this rank's stores.
inline void serve();    // Lets other ranks' operations on this rank advance.
}  // namespace runtime

inline int me = 0;
inline int ranks = 0;

constexpr int kMostRanks = 16;
constexpr int kMostSteps = 20;  // In one schedule.

struct RankNotes {
  std::atomic<long> step;
  std::atomic<long> meetings;
  long notes[kMostSteps][kMostRanks];  // For rank 0 to judge when the schedule is over.
};

struct SharedNotes {
  RankNotes per_rank[kMostRanks];
  std::atomic<bool> enough;
};

inline SharedNotes* shared_notes = nullptr;

inline RankNotes& own_notes() { return shared_notes->per_rank[me]; }

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// docs/lessons/README.md lists the kinds.
inline strict::JsonObject finding_at(const std::string& kind, int rank, long step, const std::string& text) {
  return strict::finding_record(
      kind, strict::capital_rank(rank) + ", step " + std::to_string(step) + ": " + text + ".");
}

inline void fail(const std::string& kind, int rank, long step, const std::string& text) {
  strict::write_record(finding_at(kind, rank, step, text));
}

// Tells the harness of a shim, a cost or a refusal.
inline void tell(const char* type, const std::string& text) {
  strict::write_record(strict::record(type).text("text", text));
}

[[noreturn]] inline void refuse(const std::string& reason) {
  tell("refused", reason);
  std::_Exit(2);
}

inline void open_shared_notes() {
  const long key = runtime::from_rank_0(std::chrono::system_clock::now().time_since_epoch().count());
  const std::string name = "/lesson-" + std::to_string(key);
  int file = -1;
  if (me == 0) {
    file = shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
    if (file < 0 || ftruncate(file, sizeof(SharedNotes)) != 0) refuse("No room in /dev/shm. Free some.");
  }
  runtime::barrier();
  if (me != 0) file = shm_open(name.c_str(), O_RDWR, 0);
  runtime::barrier();
  if (me == 0) shm_unlink(name.c_str());
  void* memory = mmap(nullptr, sizeof(SharedNotes), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) refuse("This rank shares no memory with rank 0. Start all ranks on one host.");
  close(file);
  shared_notes = static_cast<SharedNotes*>(memory);
}

}  // namespace lesson
