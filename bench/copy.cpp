// Both ranks copy SIZE bytes at once with the C library's memcpy.

#include <cstring>
#include <numeric>
#include <vector>

#include "baseline.hpp"

namespace {

double measure(size_t bytes, int /*rank*/) {
  std::vector<unsigned char> source(bytes);
  std::vector<unsigned char> target(bytes);
  std::iota(source.begin(), source.end(), 1);
  const double seconds =
      baseline::time_steps([] {}, [&] { std::memcpy(target.data(), source.data(), bytes); });
  baseline::require(target == source, "the copy differs from its source");
  return seconds;
}

}  // namespace

int main(int argc, char** argv) { return baseline::run(argc, argv, measure); }
