#include "common/limits.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "common/array.hpp"
#include "common/clock.hpp"
#include "common/vectors.hpp"

namespace pgasbench {
namespace {

// Seconds, on the slowest rank.
double time_copy(char* to, const char* from, size_t bytes, Vectors vectors, Runtime& runtime) {
  constexpr size_t kBytesInTrial = size_t{4} << 20;
  const size_t repeats = std::clamp<size_t>(kBytesInTrial / bytes, 1, 10000);
  const double seconds = median_seconds([&] {
    runtime.barrier();
    const int64_t start = nanoseconds();
    for (size_t i = 0; i < repeats; ++i) stream_copy(to, from, bytes, vectors);
    finish_streaming();
    return static_cast<int64_t>(runtime.max(nanoseconds() - start));
  });
  return seconds / static_cast<double>(repeats);
}

}  // namespace

// A copy that nearly fills a cache takes up to three times as long if its pages crowd into the same sets.
// Huge pages spread evenly over them, but a hypervisor may split those. So the best of several places counts.
double measure_floor(const Plan& plan, Runtime& runtime) {
  constexpr size_t kPlaces = 4;
  const auto bytes = static_cast<size_t>(plan.floor_bytes);
  if (bytes == 0) return 0;
  const size_t room = round_up(bytes, kPage);
  const size_t places = bytes <= kHugePage ? kPlaces : 1;
  const std::unique_ptr<void, void (*)(void*)> memory(
      allocate_private(round_up(2 * room * places, kHugePage), true), std::free);
  double fastest = HUGE_VAL;
  for (size_t place = 0; place < places; ++place) {
    char* from = static_cast<char*>(memory.get()) + 2 * room * place;
    fastest = std::min(fastest, time_copy(from + room, from, bytes, Vectors::portable, runtime));
    if (outgrows_cache(bytes))
      fastest = std::min(fastest, time_copy(from + room, from, bytes, best_vectors(), runtime));
  }
  return fastest * plan.floor_copies;
}

}  // namespace pgasbench
