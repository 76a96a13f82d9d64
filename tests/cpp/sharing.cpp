// A rank that shares its core spins as a library would, and each yield keeps it away for longer than the
// timer's period. Prints how often it got back to its loop between two yields.

#include <atomic>
#include <cstdio>
#include <ctime>

#include "common/clock.hpp"

namespace {
std::atomic<int> yields = 0;
}

extern "C" int sched_yield() {
  const timespec away = {0, 500'000};
  nanosleep(&away, nullptr);
  ++yields;
  return 0;
}

int main() {
  pgasbench::end_process_after(30);
  const pgasbench::ShareTheCore sharing;
  int turns = 0;
  for (; turns < 100; ++turns)
    for (const int seen = yields; yields == seen;) {
    }
  std::printf("%d\n", turns);
}
