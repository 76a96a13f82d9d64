#include "common/fourier.hpp"

#include <algorithm>
#include <cmath>

#include "common/hash.hpp"
#include "common/problem.hpp"

namespace pgasbench {
namespace {

constexpr long double kTurn = 6.283185307179586476925286766559L;

}  // namespace

PlanTransform& fourier_library() {
  static PlanTransform library = nullptr;
  return library;
}

void require_fourier_library() {
  if (fourier_library() == nullptr)
    throw Unsupported("this stack was built without FFTW: install it, or load its module");
}

Transform plan_transform(Number* data, const FourierShape& shape, Direction direction) {
  if (shape.count == 0) return [] {};
  return fourier_library()(data, shape, direction);
}

Wave::Wave(int64_t length, uint64_t seed) {
  const auto whole = static_cast<long double>(length);
  const std::complex<long double> exponent(-1 / whole, kTurn * unit_interval(mix(seed)));
  for (int64_t n = 0; n < length; ++n) {
    const auto at = static_cast<long double>(n);
    samples.emplace_back(std::exp(exponent * at));
    spectrum.emplace_back((1.0L - std::exp(exponent * whole)) /
                          (1.0L - std::exp(exponent - std::complex<long double>(0, kTurn * at / whole))));
    peak = std::max({peak, 1.0, std::abs(spectrum.back())});
  }
}

Number unit_phase(uint64_t seed) {
  return std::polar(1.0, static_cast<double>(kTurn) * unit_interval(mix(seed)));
}

uint64_t hash_ratio(uint64_t position, const Number& found, const Number& expected) {
  const Number ratio = 1024.0 * times(found, std::conj(expected)) / std::norm(expected);
  return hash(position, std::llround(ratio.real()), std::llround(ratio.imag()));
}

}  // namespace pgasbench
