// The one source of pseudo-random numbers: equal on every rank, compiler and standard library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

namespace pgasbench {

// The SplitMix64 finaliser, a bijection on 64-bit words.
constexpr uint64_t mix(uint64_t word) {
  word += 0x9e3779b97f4a7c15U;
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9U;
  word = (word ^ (word >> 27)) * 0x94d049bb133111ebU;
  return word ^ (word >> 31);
}

template <class... Words>
constexpr uint64_t hash(Words... words) {
  uint64_t state = 0;
  ((state = mix(state ^ static_cast<uint64_t>(words))), ...);
  return state;
}

// A hash of a value's bits and the position at which it was found: one term of a digest.
template <class T>
uint64_t hash_value(uint64_t position, const T& value) {
  static_assert(sizeof(T) % 8 == 0);
  uint64_t words[sizeof(T) / 8];
  std::memcpy(words, &value, sizeof(T));
  uint64_t state = mix(position);
  for (const uint64_t word : words) state = mix(state ^ word);
  return state;
}

// The top 32 bits as a number in [0, 1).
constexpr double unit_interval(uint64_t word) { return static_cast<uint32_t>(word >> 32) * 0x1p-32; }

template <class T>
void shuffle(std::vector<T>& items, uint64_t seed) {
  for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[hash(seed, i) % i]);
}

}  // namespace pgasbench
