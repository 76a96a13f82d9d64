#include "common/transpose/tiles.hpp"

#include <cstdint>
#include <initializer_list>

#include "common/array.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace pgasbench::transpose {
namespace {

// Vector code moves squares of 4 x 4 elements: it reads four cache lines whole, and writes four whole.
constexpr size_t kSide = kCacheLine / sizeof(Complex);
constexpr size_t kPrefetchAhead = 32;

struct Tile {
  const Complex* from;
  size_t from_stride;
  Complex* to;
  size_t to_stride;

  const double* source(size_t i, size_t j) const { return &from[i * from_stride + j].real; }
  double* target(size_t i, size_t j) const { return &to[j * to_stride + i].real; }
};

void transpose_portably(const Tile& tile, size_t first_row, size_t rows, size_t first_column,
                        size_t columns) {
  if (first_row == rows) return;
  for (size_t j = first_column; j < columns; ++j)
    for (size_t i = first_row; i < rows; ++i)
      tile.to[j * tile.to_stride + i] = tile.from[i * tile.from_stride + j];
}

#ifdef __x86_64__
template <bool kStreaming>
[[gnu::target("avx512f")]] void transpose_avx512(const Tile tile, size_t rows, size_t columns) {
  const __m512i even = _mm512_setr_epi64(0, 1, 4, 5, 8, 9, 12, 13);
  const __m512i odd = _mm512_setr_epi64(2, 3, 6, 7, 10, 11, 14, 15);
  for (size_t j = 0; j < columns; j += kSide)
    for (size_t i = 0; i < rows; i += kSide) {
      __m512d line[kSide];
      for (size_t k = 0; k < kSide; ++k) {
        __builtin_prefetch(tile.source(i + k, j + kPrefetchAhead), 0, 2);
        line[k] = _mm512_loadu_pd(tile.source(i + k, j));
      }
      // Sorting the 16 elements into even and odd ones, twice, transposes them.
      for (int round = 0; round < 2; ++round) {
        const __m512d a = line[0], b = line[1], c = line[2], d = line[3];
        line[0] = _mm512_permutex2var_pd(a, even, b);
        line[1] = _mm512_permutex2var_pd(c, even, d);
        line[2] = _mm512_permutex2var_pd(a, odd, b);
        line[3] = _mm512_permutex2var_pd(c, odd, d);
      }
      for (size_t k = 0; k < kSide; ++k) {
        if constexpr (kStreaming) {
          _mm512_stream_pd(tile.target(i, j + k), line[k]);
        } else {
          _mm512_storeu_pd(tile.target(i, j + k), line[k]);
        }
      }
    }
}

template <bool kStreaming>
[[gnu::target("avx2")]] void transpose_avx2(const Tile tile, size_t rows, size_t columns) {
  for (size_t j = 0; j < columns; j += kSide)
    for (size_t i = 0; i < rows; i += kSide) {
      __m256d half[kSide][2];  // of each line to be written
      for (size_t k = 0; k < kSide; ++k) __builtin_prefetch(tile.source(i + k, j + kPrefetchAhead), 0, 2);
      for (size_t k = 0; k < kSide; ++k)
        for (const size_t h : {0, 1})
          half[k][h] =
              _mm256_insertf128_pd(_mm256_castpd128_pd256(_mm_loadu_pd(tile.source(i + 2 * h, j + k))),
                                   _mm_loadu_pd(tile.source(i + 2 * h + 1, j + k)), 1);
      for (size_t k = 0; k < kSide; ++k)
        for (const size_t h : {0, 1}) {
          if constexpr (kStreaming) {
            _mm256_stream_pd(tile.target(i + 2 * h, j + k), half[k][h]);
          } else {
            _mm256_storeu_pd(tile.target(i + 2 * h, j + k), half[k][h]);
          }
        }
    }
}
#endif

size_t elements_into_line(const Complex* address) {
  return reinterpret_cast<uintptr_t>(address) % kCacheLine / sizeof(Complex);
}

}  // namespace

size_t Transposer::rows_from(const Complex* to, size_t to_stride) {
  return to_stride % kSide != 0 || elements_into_line(to) == 0 ? kRows : kSide - elements_into_line(to);
}

void Transposer::tile(const Complex* from, size_t from_stride, Complex* to, size_t to_stride, size_t rows,
                      size_t columns) const {
  const Tile tile = {from, from_stride, to, to_stride};
  size_t rows_done = 0;
#ifdef __x86_64__
  if (vectors_ != Vectors::portable) {
    const bool stream =
        streaming_ && reinterpret_cast<uintptr_t>(to) % kCacheLine == 0 && to_stride % kSide == 0;
    const auto squares = vectors_ == Vectors::avx512
                             ? (stream ? transpose_avx512<true> : transpose_avx512<false>)
                             : (stream ? transpose_avx2<true> : transpose_avx2<false>);
    rows_done = rows / kSide * kSide;
    squares(tile, rows_done, columns / kSide * kSide);
    transpose_portably(tile, 0, rows_done, columns / kSide * kSide, columns);
  }
#endif
  transpose_portably(tile, rows_done, rows, 0, columns);
}

void Transposer::copy(const Complex* from, Complex* to, size_t count) const {
  stream_copy(to, from, count * sizeof(Complex), streaming_ ? vectors_ : Vectors::portable);
}

}  // namespace pgasbench::transpose
