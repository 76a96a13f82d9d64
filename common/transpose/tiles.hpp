// The local copies of a transpose.
#pragma once

#include <cstddef>

namespace pgasbench::transpose {

struct Complex {
  double real;
  double imaginary;
};

// to[j * to_stride + i] = from[i * from_stride + j], for i < rows and j < columns.
void transpose_block(const Complex* from, size_t from_stride, Complex* to, size_t to_stride, size_t rows,
                     size_t columns);

}  // namespace pgasbench::transpose
