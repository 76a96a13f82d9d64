#include "common/limits.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <thread>

#include "common/array.hpp"
#include "common/clock.hpp"
#include "common/vectors.hpp"

namespace pgasbench {
namespace {

constexpr int kTrials = 5;

template <class Trial>
double median_seconds(Trial trial) {
  std::array<int64_t, kTrials> times = {};
  for (int64_t& time : times) time = trial();
  std::sort(times.begin(), times.end());
  return 1e-9 * static_cast<double>(times[kTrials / 2]);
}

bool is_one_cpu(const std::string& cpus) {
  return !cpus.empty() && cpus.find_first_of(",-") == std::string::npos;
}

// A thread on the other CPU answers each odd value of a word with the next even one.
double bounce_cache_line(int other_cpu) {
  constexpr uint64_t kRoundTrips = 1000;
  alignas(2 * kCacheLine) static std::atomic<uint64_t> ball;
  ball = 0;
  std::atomic<bool> moved = false;
  std::thread other([&] {
    run_on(other_cpu);
    moved = true;
    for (uint64_t served = 1; served < 2 * kRoundTrips * kTrials; served += 2) {
      while (ball.load(std::memory_order_acquire) != served) {
      }
      ball.store(served + 1, std::memory_order_release);
    }
  });
  while (!moved) nap();  // the thread starts on this CPU

  uint64_t returned = 0;
  const double seconds = median_seconds([&] {
    const int64_t start = nanoseconds();
    for (uint64_t trip = 0; trip < kRoundTrips; ++trip) {
      ball.store(returned + 1, std::memory_order_release);
      returned += 2;
      while (ball.load(std::memory_order_acquire) != returned) {
      }
    }
    return nanoseconds() - start;
  });
  other.join();
  return seconds / (2 * kRoundTrips);
}

}  // namespace

double measure_floor(const Plan& plan, Runtime& runtime) {
  constexpr size_t kBytesInTrial = size_t{4} << 20;
  const auto bytes = static_cast<size_t>(plan.floor_bytes);
  if (bytes == 0) return 0;
  Array<char> from(bytes);
  Array<char> to(bytes);
  const size_t repeats = std::clamp<size_t>(kBytesInTrial / bytes, 1, 10000);
  const auto time_copies = [&, source = from.data(), target = to.data()](bool streaming) {
    return median_seconds([&] {
      runtime.barrier();
      const int64_t start = nanoseconds();
      for (size_t i = 0; i < repeats; ++i) {
        stream_copy(target, source, bytes, streaming ? best_vectors() : Vectors::portable);
      }
      finish_streaming();
      return static_cast<int64_t>(runtime.max(nanoseconds() - start));
    });
  };
  const double ordinary = time_copies(false);
  const double fastest = outgrows_cache(bytes) ? std::min(ordinary, time_copies(true)) : ordinary;
  return fastest * plan.floor_copies / static_cast<double>(repeats);
}

double measure_core_latency(const Placement& placement, Runtime& runtime) {
  const auto next = std::find(placement.node_of.begin() + 1, placement.node_of.end(), 0);
  if (placement.oversubscribed || next == placement.node_of.end()) return 0;
  const auto other = static_cast<int>(next - placement.node_of.begin());
  if (!is_one_cpu(placement.cpus[0]) || !is_one_cpu(placement.cpus[other])) return 0;

  constexpr unsigned kLongerThanBouncing = 20;
  runtime.barrier();
  if (runtime.rank() == other) std::this_thread::sleep_for(std::chrono::milliseconds(kLongerThanBouncing));
  const double seconds = runtime.rank() == 0 ? bounce_cache_line(std::stoi(placement.cpus[other])) : 0;
  runtime.barrier();
  return seconds;
}

}  // namespace pgasbench
