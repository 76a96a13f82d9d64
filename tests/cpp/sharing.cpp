// A rank that shares its core spins as a library would, and each yield keeps it away for longer than the
// timer's period. Prints how often it got back to its loop between two yields, once a sleep has ended too.

#include <atomic>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <thread>

#include "common/clock.hpp"

namespace {
std::atomic<int> yields = 0;
std::atomic<bool> others_wait = false;
}  // namespace

extern "C" int sched_yield() {
  const timespec away = {0, 500'000};
  if (others_wait) nanosleep(&away, nullptr);
  ++yields;
  return 0;
}

int main() {
  pgasbench::end_process_after(30);
  const pgasbench::ShareTheCore sharing;
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  others_wait = true;
  int turns = 0;
  for (; turns < 100; ++turns)
    for (const int seen = yields; yields == seen;) {
    }
  std::printf("%d\n", turns);
}
