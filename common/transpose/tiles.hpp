// The local copies of a transpose.
#pragma once

#include <cstddef>

#include "common/vectors.hpp"

namespace pgasbench::transpose {

struct Complex {
  double real;
  double imaginary;
};

class Transposer {
 public:
  // Tiles are meant to be taken along the rows: the hardware then follows 16 streams, and each write is
  // four whole cache lines.
  static constexpr size_t kRows = 16;
  static constexpr size_t kColumns = 256;

  // With `streaming`, call finish_streaming() before another rank or the network reads what was written.
  explicit Transposer(bool streaming, Vectors vectors = best_vectors())
      : streaming_(streaming), vectors_(vectors) {}

  // to[j * to_stride + i] = from[i * from_stride + j], for i < rows and j < columns.
  void tile(const Complex* from, size_t from_stride, Complex* to, size_t to_stride, size_t rows,
            size_t columns) const;
  void copy(const Complex* from, Complex* to, size_t count) const;

  // The height of the tile that writes to `to` next: less than kRows where that brings `to` to a cache line.
  static size_t rows_from(const Complex* to, size_t to_stride);

 private:
  bool streaming_;
  Vectors vectors_;
};

}  // namespace pgasbench::transpose
