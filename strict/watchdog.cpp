#include "strict/watchdog.hpp"

#include <csignal>
#include <ctime>

#include "strict/report.hpp"
#include "strict/shared_state.hpp"

namespace strict {
namespace {

// It may interrupt anything, but gets past its first lines only to end the job.
void on_tick(int /*signal*/) {
  static uint64_t turns_then = UINT64_MAX;
  static uint64_t random_then = 0;
  if (!is_scheduling() || shared_state->running != me) return;
  const bool moved = shared_state->turns != turns_then || shared_state->random != random_then;
  turns_then = shared_state->turns;
  random_then = shared_state->random;
  if (moved) return;
  report_and_end(Kind::spin, capital_rank(me) + " spins without entering the runtime, in " +
                                 name_access(call_here("a loop")) + "." + waits_of_others());
}

}  // namespace

void start_watchdog() {
  struct sigaction action = {};
  action.sa_handler = on_tick;
  action.sa_flags = SA_RESTART;
  sigaction(SIGVTALRM, &action, nullptr);
  sigevent event = {};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGVTALRM;
  timer_t timer = nullptr;
  const auto nanoseconds = static_cast<long>(1e9 * longest_spin_seconds);
  const timespec period = {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  const itimerspec ticks = {period, period};
  if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0) timer_settime(timer, 0, &ticks, nullptr);
}

}  // namespace strict
