#include "common/transpose/tiles.hpp"

#include <algorithm>

namespace pgasbench::transpose {

void transpose_block(const Complex* from, size_t from_stride, Complex* to, size_t to_stride, size_t rows,
                     size_t columns) {
  constexpr size_t kTile = 8;
  for (size_t first = 0; first < rows; first += kTile)
    for (size_t j = 0; j < columns; ++j)
      for (size_t i = first; i < std::min(first + kTile, rows); ++i)
        to[j * to_stride + i] = from[i * from_stride + j];
}

}  // namespace pgasbench::transpose
