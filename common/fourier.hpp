// Serial FFTs, where the binary has a library for them, and signals whose spectra are known.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace pgasbench {

using Number = std::complex<double>;

// `count` transforms in place, of the given extents, the slowest first.
struct FourierShape {
  std::vector<int> extents;
  size_t count;
  size_t stride;    // between the elements of one transform
  size_t distance;  // between transforms
};

enum class Direction { forward = -1, backward = 1 };

using Transform = std::function<void()>;
using PlanTransform = Transform (*)(Number* data, const FourierShape& shape, Direction direction);

// Set by with_fftw.hpp.
PlanTransform& fourier_library();
// Throws Unsupported where there is none. Call it before any collective set-up.
void require_fourier_library();
Transform plan_transform(Number* data, const FourierShape& shape, Direction direction);

// A damped, seeded oscillation a^n. Its spectrum is a geometric sum: dense, so that no misplaced value
// hides among zeros, and known without an FFT.
struct Wave {
  Wave(int64_t length, uint64_t seed);

  std::vector<Number> samples;
  std::vector<Number> spectrum;
  double peak = 0;  // no value of either is larger
};

// A seeded factor of size 1.
Number unit_phase(uint64_t seed);

// Whether an FFT's result is right, given the largest value that took part in it.
inline bool is_close(const Number& found, const Number& expected, double peak) {
  constexpr double kTolerance = 1e-12;
  return std::norm(found - expected) <= kTolerance * kTolerance * peak * peak;
}

// Rounding errors differ between variants, so a digest takes each value's ratio to the right one, rounded.
uint64_t hash_ratio(uint64_t position, const Number& found, const Number& expected);

// Without the checks for infinities that make operator* a library call.
inline Number times(const Number& a, const Number& b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

}  // namespace pgasbench
