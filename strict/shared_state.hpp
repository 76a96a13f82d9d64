// Memory that the ranks of one host share without their runtime's knowledge. One rank runs at a time. The
// others are parked, and only run the tasks that it sends them. So nothing here needs a lock.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "strict/records.hpp"
#include "strict/schedule.hpp"

namespace strict {

using Bytes = std::string;
using Ranks = std::vector<int>;

constexpr int kMostRanks = 64;

inline int me = 0;
inline int ranks = 0;

enum class State { ready, held, polling, blocked };
enum class Order { run, land, task, task_together, leave, end };

struct RankState {
  sem_t wakeup;
  Order order;
  State state;
  uint64_t changes;  // how often something has happened here that a rank could be waiting for
  uint64_t watched;  // a bit for each rank whose changes end this one's wait
  uint64_t seen;     // the sum of those when the wait began
  uint64_t last_turn;
  uint64_t priority;
  bool has_due;         // a transfer that must land some time, even if nobody completes it
  bool restless;        // it polls, but its loop may be counting towards an end
  bool spins;           // it polls with plain loads, in a loop that makes no call
  uint64_t deliveries;  // how often the runtime has brought it data
};

struct SharedState {
  RankState per_rank[kMostRanks];
  Schedule schedule;
  uint64_t random;
  uint64_t turns;
  uint64_t patience;  // fruitless polls after which a rank counts as polling
  int running;
  int cpu;
  std::atomic<int> attached, busy;
  int caller;
  intptr_t task;
  size_t length;  // of the task's bytes, and then of its answer; they follow this struct
};

inline SharedState* shared_state = nullptr;

// Whether this thread runs the program's own code, and neither the layer nor the real library.
inline thread_local bool in_program = false;

class Inside {
 public:
  explicit Inside(bool program) : before_(std::exchange(in_program, program)) {}
  ~Inside() { in_program = before_; }
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;

 private:
  bool before_;
};

// The program that the layer is built into may set these before it starts the runtime.
inline Schedule (*first_schedule)() = [] { return Schedule{}; };
inline void (*on_open)() = [] {};

// What a runtime's part of the layer supplies.
struct Library {
  std::function<long(long)> from_rank_0;  // a real broadcast
  std::function<void()> drive;            // real progress
};

// For a runtime whose programs may end without a last call.
inline void (*finalize_at_exit)() = nullptr;

// Collective. Each rank returns when it is first given its turn.
void open_shared_state(int rank, int count, Library library);
// Collective. From here on all ranks run at once again.
void close_shared_state();
// False before start-up, after shut-down and inside the real library: calls then go straight through.
bool is_scheduling();
// Whether this thread is the one that started the runtime.
bool is_main_thread();
Ranks all_ranks();

// Gives `rank` the turn, and returns with the order that wakes this rank again.
Order hand_over(int rank, Order order);

// Writes the record, and ends every rank where it stands.
[[noreturn]] void end_job(int status, const JsonObject& last_record);

template <class T>
Bytes bytes_of(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
T value_of(const Bytes& bytes, size_t offset = 0) {
  alignas(T) char room[sizeof(T)];
  std::memcpy(room, bytes.data() + offset, sizeof(T));
  return *reinterpret_cast<T*>(room);
}

// A function's address in a form that every rank understands, wherever its program was loaded.
intptr_t portable(void (*function)());
void (*local(intptr_t function))();

using RemoteTask = Bytes (*)(const Bytes&);
Bytes send_task(int rank, RemoteTask task, const Bytes& bytes);
void send_task_together(const Ranks& members, RemoteTask task, const Bytes& bytes);

template <class Task>
Bytes unpack_and_run(const Bytes& bytes) {
  Task task = value_of<Task>(bytes);
  if constexpr (std::is_invocable_v<Task, Bytes>) {
    return task(bytes.substr(sizeof(Task)));
  } else if constexpr (std::is_void_v<decltype(task())>) {
    return task(), Bytes();
  } else if constexpr (std::is_same_v<decltype(task()), Bytes>) {
    return task();
  } else {
    return bytes_of(task());
  }
}

// Runs a lambda on `rank`, at once, and returns its result as bytes. It captures by value, may take the
// payload, and sends no task of its own.
template <class Task>
Bytes run_on_rank(int rank, const Task& task, const Bytes& payload = {}) {
  return send_task(rank, &unpack_and_run<Task>, bytes_of(task) + payload);
}

// Runs a lambda on all members at once, where it may call the real library. The caller is one of them.
template <class Task>
void run_on_ranks(const Ranks& members, const Task& task) {
  send_task_together(members, &unpack_and_run<Task>, bytes_of(task));
}

}  // namespace strict
