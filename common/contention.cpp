#include "common/contention.hpp"

#include <algorithm>
#include <fstream>

#include "common/clock.hpp"
#include "common/cpus.hpp"
#include "common/text.hpp"

namespace pgasbench {

ContentionMeter::Nanoseconds ContentionMeter::now() {
  Nanoseconds times = {nanoseconds(), 0, 0};
  int64_t ran = 0;
  std::ifstream("/proc/thread-self/schedstat") >> ran >> times.waited;
  const Cpus mine = allowed_cpus();
  for (const int thread : helper_threads()) {
    const Cpus its = allowed_cpus(thread);
    if (std::find_first_of(mine.begin(), mine.end(), its.begin(), its.end()) == mine.end()) continue;
    if (std::ifstream(text("/proc/self/task/", thread, "/schedstat")) >> ran) times.of_threads += ran;
  }
  return times;
}

// One program that shares a CPU takes half of it. The harness and the launcher take a few milliseconds.
Contention ContentionMeter::read(Runtime& runtime) const {
  constexpr int64_t kLeastNoticed = 10'000'000;
  const Nanoseconds end = now();
  const int64_t noticed = std::max(kLeastNoticed, (end.passed - start_.passed) / 4);
  const int64_t waited = end.waited - start_.waited;
  const int64_t for_threads = std::clamp<int64_t>(end.of_threads - start_.of_threads, 0, waited);
  const bool is_busy = waited - for_threads > noticed;

  Contention found;
  found.has_threads = runtime.max(for_threads > noticed ? 1 : 0) != 0;
  if (runtime.max(is_busy ? 1 : 0) == 0) return found;
  std::vector<uint64_t> busy(runtime.ranks());
  busy[runtime.rank()] = is_busy ? 1 : 0;
  runtime.all_reduce(busy.data(), busy.size(), Reduce::max);
  for (int rank = 0; rank < runtime.ranks(); ++rank)
    if (busy[rank] != 0) found.busy_ranks.push_back(rank);
  return found;
}

}  // namespace pgasbench
