#include "common/limits.hpp"

#include <algorithm>

#include "common/array.hpp"
#include "common/clock.hpp"
#include "common/vectors.hpp"

namespace pgasbench {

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

}  // namespace pgasbench
