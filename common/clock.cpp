#include "common/clock.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <ctime>

#ifdef __linux__
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

#include "common/fatal.hpp"
#include "common/simulator.hpp"

namespace pgasbench {
namespace {

int core_sharers = 0;  // the objects of ShareTheCore

void on_signal(int number, void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

#ifdef __linux__
constexpr long kYieldAfterNanoseconds = 25'000;
// A sleep grows by the kernel's slack each time that it is resumed. With the default of 50 microseconds,
// one that the timer interrupts would never end.
constexpr unsigned long kSlackNanoseconds = 1000;
constexpr unsigned long kDefaultSlack = 0;
timer_t yield_timer;
volatile std::sig_atomic_t has_yield_timer = 0;

// Once, counted from when this rank has the core again. A periodic timer would expire while the rank waits
// for the core, so that it would yield as soon as it got it, and might never run.
void set_yield_timer() {
  const itimerspec once = {{0, 0}, {0, kYieldAfterNanoseconds}};
  if (has_yield_timer != 0) timer_settime(yield_timer, 0, &once, nullptr);
}

void start_yield_timer() {
  if (prctl(PR_SET_TIMERSLACK, kSlackNanoseconds) != 0) return;
  const int number = SIGRTMIN + 5;
  on_signal(number, [](int) {
    const int interrupted_errno = errno;
    sched_yield();
    set_yield_timer();
    errno = interrupted_errno;
  });
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;  // this thread, not the runtime's helpers
  event.sigev_signo = number;
  event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
  has_yield_timer = timer_create(CLOCK_MONOTONIC, &event, &yield_timer) == 0 ? 1 : 0;
  set_yield_timer();
}

void stop_yield_timer() {
  if (has_yield_timer == 0) return;
  has_yield_timer = 0;
  timer_delete(yield_timer);
  prctl(PR_SET_TIMERSLACK, kDefaultSlack);
}
#else
void start_yield_timer() {}
void stop_yield_timer() {}
#endif

}  // namespace

Simulator* simulator = nullptr;

int64_t nanoseconds() {
  if (simulator != nullptr) return simulator->nanoseconds();
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int64_t clock_tick() {
  constexpr int kTries = 5;
  int64_t least = INT64_MAX;
  for (int attempt = 0; attempt < kTries; ++attempt) least = std::min(least, keep_busy(1));
  return least;
}

void nap() {
  if (simulator != nullptr) return simulator->nap();
  usleep(1);
}

int64_t keep_busy(int64_t least) {
  const int64_t start = nanoseconds();
  if (simulator != nullptr) {
    simulator->work_for(least);
    return least;
  }
  for (;;)
    if (const int64_t took = nanoseconds() - start; took >= least) return took;
}

void idle() {
  if (simulator != nullptr) return simulator->idle();
  if (core_sharers > 0) sched_yield();
}

ShareTheCore::ShareTheCore() {
  if (++core_sharers == 1) start_yield_timer();
}

ShareTheCore::~ShareTheCore() {
  if (--core_sharers == 0) stop_yield_timer();
}

void end_process_after(unsigned seconds) {
  on_signal(SIGALRM, [](int) {
    constexpr std::string_view kPlain = "pgasbench: this rank reached its time limit (--timeout) and ends\n";
    constexpr std::string_view kRecord =
        R"({"record":"error","kind":"time-limit",)"
        R"("reason":"this rank reached its time limit (--timeout) and ends"})"
        "\n";
    write_to_stderr(fatal_errors_as_json ? kRecord : kPlain);
    _exit(124);
  });
  alarm(seconds);
}

}  // namespace pgasbench
