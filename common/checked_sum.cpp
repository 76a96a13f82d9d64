#include "common/checked_sum.hpp"

#include "common/hash.hpp"

namespace pgasbench {

uint64_t CheckedSum::weight(size_t i) const {
  constexpr uint64_t kWeights = 1021;
  return 1 + (mix(job_.seed + i) % kWeights + (i == 0 ? first_stamp_ : other_stamp_)) % kWeights;
}

void CheckedSum::renew_terms() {
  const bool all = job_.checked || first_stamp_ == 0;
  ++first_stamp_;
  if (all) ++other_stamp_;
  double* terms = sum_.terms();
  for (size_t i = 0; i < (all ? count_ : 1); ++i) terms[i] = static_cast<double>((job_.rank + 1) * weight(i));
}

void CheckedSum::verify() {
  const double ranks = job_.ranks;
  for (size_t i = 0; i < count_; ++i) {
    const double expected = ranks * (ranks + 1) / 2 * static_cast<double>(weight(i));
    if (sums_[i] != expected)
      return job_.mismatch(text("element ", i, " of the global sum"), expected, sums_[i]);
  }
}

uint64_t CheckedSum::digest() const {
  uint64_t total = 0;
  for (size_t i = 0; i < count_; ++i) total += hash_value(i, sums_[i]);
  return total;
}

}  // namespace pgasbench
