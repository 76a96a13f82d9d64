#include "strict/stage.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>

#include "strict/letters.hpp"
#include "strict/records.hpp"
#include "strict/report.hpp"
#include "strict/watchdog.hpp"

namespace strict {
namespace {

constexpr size_t kStageBytes = size_t{1} << 30;  // only the pages that errands touch take memory

Library real_library;
bool in_library = false;
thread_local bool started_the_runtime = false;

char* mailbox() { return reinterpret_cast<char*>(stage + 1); }
Bytes read_mailbox() { return {mailbox(), stage->length}; }

void write_mailbox(const Bytes& bytes) {
  if (bytes.size() > kStageBytes - sizeof(Stage)) refuse("a transfer of more than 1 GiB");
  stage->length = bytes.copy(mailbox(), bytes.size());
}

void load_errand(Errand errand, const Bytes& bytes) {
  stage->caller = me;
  stage->errand = portable(reinterpret_cast<void (*)()>(errand));
  write_mailbox(bytes);
}

Bytes run_errand() { return reinterpret_cast<Errand>(local(stage->errand))(read_mailbox()); }

// A program may set a timer that makes the library's spin loops yield. A parked rank has no use for it.
void mask_timers(int how) {
  sigset_t timers;
  sigemptyset(&timers);
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) sigaddset(&timers, number);
  pthread_sigmask(how, &timers, nullptr);
}

// A member that is done may still owe the others progress.
void run_errand_together() {
  mask_timers(SIG_UNBLOCK);
  in_library = true;
  run_errand();
  for (--stage->busy; stage->busy > 0; sched_yield()) real_library.drive();
  in_library = false;
  mask_timers(SIG_BLOCK);
}

void ring(int rank) { sem_post(&stage->seats[rank].bell); }

void tell(int rank, Order order) {
  stage->seats[rank].order = order;
  ring(rank);
}

void await_bell() {
  while (sem_wait(&stage->seats[me].bell) != 0) continue;
}

Order park() {
  const Inside layer(false);
  for (;; ring(stage->caller)) {
    await_bell();
    const Order order = stage->seats[me].order;
    if (order == Order::errand) {
      write_mailbox(run_errand());
    } else if (order == Order::errand_together) {
      run_errand_together();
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

Stage* map(const std::string& name, int flags) {
  const int file = shm_open(name.c_str(), O_RDWR | flags, 0600);
  const bool sized = file >= 0 && ftruncate(file, kStageBytes) == 0;
  void* memory = sized ? mmap(nullptr, kStageBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  if (memory == MAP_FAILED) {
    if (file >= 0) shm_unlink(name.c_str());
    refuse("ranks that share no memory: start all on one host, with room in /dev/shm");
  }
  close(file);
  return static_cast<Stage*>(memory);
}

}  // namespace

intptr_t portable(void (*function)()) {
  return reinterpret_cast<intptr_t>(function) - reinterpret_cast<intptr_t>(&close_stage);
}

void (*local(intptr_t function))() {
  return reinterpret_cast<void (*)()>(function + reinterpret_cast<intptr_t>(&close_stage));
}

void open_stage(int rank, int count, Library library) {
  const Inside layer(false);
  started_the_runtime = true;
  me = rank;
  ranks = count;
  real_library = std::move(library);
  if (ranks > kMostRanks) refuse("more than 64 ranks");
  const auto name_of = [](long key) { return "/pgasbench-strict-" + std::to_string(key); };
  const long own_key = static_cast<long>(getpid()) << 32 | std::random_device()();
  Stage* opened = nullptr;
  if (me == 0) {
    opened = map(name_of(own_key), O_CREAT | O_EXCL);
    for (Seat& seat : opened->seats) sem_init(&seat.bell, 1, 0);
    opened->cpu = sched_getcpu();
  }
  const std::string name = name_of(real_library.from_rank_0(own_key));
  if (me != 0) opened = map(name, 0);
  if (++opened->attached == ranks) shm_unlink(name.c_str());
  for (; opened->attached < ranks; sched_yield()) real_library.drive();
  stage = opened;
  move_to_cpu(stage->cpu);
  mask_timers(SIG_BLOCK);
  start_watchdog();
  on_open();
  if (me == 0) return begin(first_schedule());
  park();
}

void close_stage() {
  const Inside layer(false);
  meet(all_ranks(), kLayer);
  if (me == 0) {
    for (int rank = 1; rank < ranks; ++rank) take({kLayer, rank});
    for (int rank = 1; rank < ranks; ++rank) tell(rank, Order::leave);
  } else {
    post(0, {kLayer, me});
    await([] { return "rank 0"; }, [] { return !is_directing(); });
  }
  stage = nullptr;
  mask_timers(SIG_UNBLOCK);
}

void end_job(int status, const std::string& line) {
  in_program = false;
  std::fflush(nullptr);
  record_line(line);
  for (int rank = 0; is_directing() && rank < ranks; ++rank) at(rank, [] { std::fflush(nullptr); });
  for (int rank = 0; is_directing() && rank < ranks; ++rank) tell(rank, Order::end);
  std::_Exit(status);
}

bool is_directing() { return stage != nullptr && !in_library; }

bool is_main_thread() { return started_the_runtime; }

Ranks all_ranks() {
  Ranks all(ranks);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Order hand_over(int rank, Order order) {
  if (rank == me) return order;
  stage->running = rank;
  tell(rank, order);
  const Order next = park();
  if (next == Order::leave) stage = nullptr;
  return next;
}

Bytes send_errand(int rank, Errand errand, const Bytes& bytes) {
  if (rank == me) return errand(bytes);
  load_errand(errand, bytes);
  tell(rank, Order::errand);
  await_bell();
  return read_mailbox();
}

void send_errand_together(const Ranks& members, Errand errand, const Bytes& bytes) {
  load_errand(errand, bytes);
  stage->busy = static_cast<int>(members.size());
  for (const int rank : members)
    if (rank != me) tell(rank, Order::errand_together);
  run_errand_together();
  for (size_t answers = 1; answers < members.size(); ++answers) await_bell();
}

}  // namespace strict
