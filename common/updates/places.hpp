// Where each update goes. A job's updates are numbered, and a seeded permutation turns a number into a
// point; the table's words share out the points in order. The permutation has an inverse, so a word's
// count after any number of updates follows without replaying them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/hash.hpp"

namespace pgasbench::updates {

struct Place {
  int rank;
  uint64_t word;
};

// Of an odd number modulo 2^64, by Newton's iteration.
constexpr uint64_t inverse(uint64_t odd) {
  uint64_t guess = odd;
  for (int i = 0; i < 5; ++i) guess *= 2 - odd * guess;
  return guess;
}

class Places {
 public:
  // A word has at least four points, so some words are hit twice before others are hit at all. The places
  // repeat once all points are used.
  Places(uint64_t seed, int ranks, uint64_t words, uint64_t per_step)
      : ranks_(ranks), words_(words), key_(mix(seed)) {
    const uint64_t points = 4 * ranks_ * std::max(words, std::min(per_step, kLongestFresh));
    while (points > uint64_t{1} << bits_) ++bits_;
  }

  uint64_t point_of(uint64_t number) const {
    return fold(fold(number * kFirst + key_) * kSecond) * kThird & mask();
  }

  uint64_t number_of(uint64_t point) const {
    constexpr uint64_t kUndo[] = {inverse(kThird), inverse(kSecond), inverse(kFirst)};
    return (fold(fold(point * kUndo[0]) * kUndo[1]) - key_) * kUndo[2] & mask();
  }

  Place place_of(uint64_t point) const {
    const Wide scaled = Wide{point << (64 - bits_)} * ranks_;
    return {static_cast<int>(scaled >> 64),
            static_cast<uint64_t>(Wide{static_cast<uint64_t>(scaled)} * words_ >> 64)};
  }

  uint64_t first_point_of(int rank) const {
    return static_cast<uint64_t>(((static_cast<Wide>(rank) << bits_) + ranks_ - 1) / ranks_);
  }

  // How many of the first `made` updates went to a point.
  uint64_t hits(uint64_t point, uint64_t made) const {
    return (made >> bits_) + (number_of(point) < (made & mask()) ? 1 : 0);
  }

 private:
  using Wide = __uint128_t;
  static constexpr uint64_t kLongestFresh = 1 << 20;  // bounds the checker's time
  static constexpr uint64_t kFirst = 0x9e3779b97f4a7c15U;
  static constexpr uint64_t kSecond = 0xbf58476d1ce4e5b9U;
  static constexpr uint64_t kThird = 0x94d049bb133111ebU;

  uint64_t mask() const { return (uint64_t{1} << bits_) - 1; }
  // Its own inverse.
  uint64_t fold(uint64_t word) const { return (word & mask()) ^ ((word & mask()) >> (bits_ + 1) / 2); }

  uint64_t ranks_;
  uint64_t words_;
  uint64_t key_;
  int bits_ = 8;
};

}  // namespace pgasbench::updates
