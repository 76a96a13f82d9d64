#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace pgasbench {

// With repeats, the largest first.
inline std::vector<int64_t> prime_factors(int64_t number) {
  std::vector<int64_t> factors;
  for (int64_t factor = 2; factor * factor <= number; ++factor)
    for (; number % factor == 0; number /= factor) factors.push_back(factor);
  if (number > 1) factors.push_back(number);
  std::reverse(factors.begin(), factors.end());
  return factors;
}

constexpr int64_t wrap(int64_t index, int64_t period) { return (index % period + period) % period; }

}  // namespace pgasbench
