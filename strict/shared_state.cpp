#include "strict/shared_state.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>

#include "strict/mailbox.hpp"
#include "strict/records.hpp"
#include "strict/report.hpp"
#include "strict/watchdog.hpp"

namespace strict {
namespace {

constexpr size_t kSharedBytes = size_t{1} << 30;  // only the pages that tasks touch take memory

Library real_library;
bool in_library = false;
thread_local bool started_the_runtime = false;

char* task_buffer() { return reinterpret_cast<char*>(shared_state + 1); }
Bytes read_task_buffer() { return {task_buffer(), shared_state->length}; }

void write_task_buffer(const Bytes& bytes) {
  if (bytes.size() > kSharedBytes - sizeof(SharedState)) refuse("a transfer of more than 1 GiB");
  shared_state->length = bytes.copy(task_buffer(), bytes.size());
}

void load_task(RemoteTask task, const Bytes& bytes) {
  shared_state->caller = me;
  shared_state->task = portable(reinterpret_cast<void (*)()>(task));
  write_task_buffer(bytes);
}

Bytes run_task() { return reinterpret_cast<RemoteTask>(local(shared_state->task))(read_task_buffer()); }

// A program may set a timer that makes the library's spin loops yield. A parked rank has no use for it.
void mask_timers(int how) {
  sigset_t timers;
  sigemptyset(&timers);
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) sigaddset(&timers, number);
  pthread_sigmask(how, &timers, nullptr);
}

// A member that is done may still owe the others progress.
void run_task_together() {
  mask_timers(SIG_UNBLOCK);
  in_library = true;
  run_task();
  for (--shared_state->busy; shared_state->busy > 0; sched_yield()) real_library.drive();
  in_library = false;
  mask_timers(SIG_BLOCK);
}

void notify(int rank) { sem_post(&shared_state->per_rank[rank].wakeup); }

void tell(int rank, Order order) {
  shared_state->per_rank[rank].order = order;
  notify(rank);
}

void await_wakeup() {
  while (sem_wait(&shared_state->per_rank[me].wakeup) != 0) continue;
}

Order park() {
  const Inside layer(false);
  for (;; notify(shared_state->caller)) {
    await_wakeup();
    const Order order = shared_state->per_rank[me].order;
    if (order == Order::task) {
      write_task_buffer(run_task());
    } else if (order == Order::task_together) {
      run_task_together();
    } else if (order == Order::end) {
      std::_Exit(1);
    } else {
      return order;
    }
  }
}

// Only one rank runs at a time, and the turn passes several times faster within a CPU than between two.
void move_to_cpu(int cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  sched_setaffinity(0, sizeof one, &one);
}

SharedState* map(const std::string& name, int flags) {
  const int file = shm_open(name.c_str(), O_RDWR | flags, 0600);
  const bool sized = file >= 0 && ftruncate(file, kSharedBytes) == 0;
  void* memory =
      sized ? mmap(nullptr, kSharedBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  if (memory == MAP_FAILED) {
    if (file >= 0) shm_unlink(name.c_str());
    refuse("ranks that share no memory: start all on one host, with room in /dev/shm");
  }
  close(file);
  return static_cast<SharedState*>(memory);
}

}  // namespace

intptr_t portable(void (*function)()) {
  return reinterpret_cast<intptr_t>(function) - reinterpret_cast<intptr_t>(&close_shared_state);
}

void (*local(intptr_t function))() {
  return reinterpret_cast<void (*)()>(function + reinterpret_cast<intptr_t>(&close_shared_state));
}

void open_shared_state(int rank, int count, Library library) {
  const Inside layer(false);
  started_the_runtime = true;
  me = rank;
  ranks = count;
  real_library = std::move(library);
  if (ranks > kMostRanks) refuse("more than 64 ranks");
  const auto name_of = [](long key) { return "/pgasbench-strict-" + std::to_string(key); };
  const long own_key = static_cast<long>(getpid()) << 32 | std::random_device()();
  SharedState* opened = nullptr;
  if (me == 0) {
    opened = map(name_of(own_key), O_CREAT | O_EXCL);
    for (RankState& rank_state : opened->per_rank) sem_init(&rank_state.wakeup, 1, 0);
    opened->cpu = sched_getcpu();
  }
  const std::string name = name_of(real_library.from_rank_0(own_key));
  if (me != 0) opened = map(name, 0);
  if (++opened->attached == ranks) shm_unlink(name.c_str());
  for (; opened->attached < ranks; sched_yield()) real_library.drive();
  shared_state = opened;
  move_to_cpu(shared_state->cpu);
  mask_timers(SIG_BLOCK);
  start_watchdog();
  on_open();
  if (me == 0) return begin(first_schedule());
  park();
}

void close_shared_state() {
  const Inside layer(false);
  meet(all_ranks(), kLayer);
  if (me == 0) {
    for (int rank = 1; rank < ranks; ++rank) take({kLayer, rank});
    for (int rank = 1; rank < ranks; ++rank) tell(rank, Order::leave);
  } else {
    post(0, {kLayer, me});
    await([] { return name_rank(0); }, [] { return !is_scheduling(); });
  }
  shared_state = nullptr;
  mask_timers(SIG_UNBLOCK);
}

void end_job(int status, const JsonObject& last_record) {
  in_program = false;
  std::fflush(nullptr);
  write_record(last_record);
  for (int rank = 0; is_scheduling() && rank < ranks; ++rank) run_on_rank(rank, [] { std::fflush(nullptr); });
  for (int rank = 0; is_scheduling() && rank < ranks; ++rank) tell(rank, Order::end);
  std::_Exit(status);
}

bool is_scheduling() { return shared_state != nullptr && !in_library; }

bool is_main_thread() { return started_the_runtime; }

Ranks all_ranks() {
  Ranks all(ranks);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Order hand_over(int rank, Order order) {
  if (rank == me) return order;
  shared_state->running = rank;
  tell(rank, order);
  const Order next = park();
  if (next == Order::leave) shared_state = nullptr;
  return next;
}

Bytes send_task(int rank, RemoteTask task, const Bytes& bytes) {
  if (rank == me) return task(bytes);
  load_task(task, bytes);
  tell(rank, Order::task);
  await_wakeup();
  return read_task_buffer();
}

void send_task_together(const Ranks& members, RemoteTask task, const Bytes& bytes) {
  load_task(task, bytes);
  shared_state->busy = static_cast<int>(members.size());
  for (const int rank : members)
    if (rank != me) tell(rank, Order::task_together);
  run_task_together();
  for (size_t answers = 1; answers < members.size(); ++answers) await_wakeup();
}

}  // namespace strict
