#include "common/shift/particles.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace pgasbench::shift {
namespace {

constexpr size_t kRest = kDoubles - 1;
constexpr size_t kRestBytes = kRest * sizeof(double);
constexpr size_t kDoublesInLine = kCacheLine / sizeof(double);

// Particles between a prefetch and its use: enough to cover the memory's latency.
constexpr size_t kAhead = 32;
[[maybe_unused]] constexpr size_t kAnglesAhead = 256;

// Every index is written, and the count decides whether it stays. A branch would be mispredicted at
// nearly every leaver.
size_t find_portably(const double* angles, size_t stride, size_t begin, size_t end, int domain,
                     Index* found) {
  constexpr size_t kScanAhead = 64;
  size_t count = 0;
  for (size_t i = begin; i < end; ++i) {
    __builtin_prefetch(angles + (i + kScanAhead) * stride);
    found[count] = static_cast<Index>(i);
    count += static_cast<int>(angles[i * stride]) != domain ? 1 : 0;
  }
  return count;
}

#ifdef __x86_64__
// For each mask of four lanes, the numbers of the lanes that are set.
constexpr auto kSetLanes = [] {
  std::array<std::array<Index, 4>, 16> table = {};
  for (Index mask = 0; mask < table.size(); ++mask)
    for (Index lane = 0, count = 0; lane < 4; ++lane)
      if ((mask >> lane & 1) != 0) table[mask][count++] = lane;
  return table;
}();

[[gnu::target("avx2")]] size_t find_avx2(const double* angles, size_t begin, size_t end, int domain,
                                         Index* found) {
  size_t count = 0;
  size_t i = begin;
  for (; i + 4 <= end; i += 4) {
    __builtin_prefetch(angles + i + kAnglesAhead);
    const __m128i stays =
        _mm_cmpeq_epi32(_mm256_cvttpd_epi32(_mm256_loadu_pd(angles + i)), _mm_set1_epi32(domain));
    const int leaves = _mm_movemask_ps(_mm_castsi128_ps(stays)) ^ 0xf;
    const __m128i lanes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(kSetLanes[leaves].data()));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(found + count),
                     _mm_add_epi32(lanes, _mm_set1_epi32(static_cast<int>(i))));
    count += __builtin_popcount(leaves);
  }
  return count + find_portably(angles, 1, i, end, domain, found + count);
}

[[gnu::target("avx512f")]] size_t find_avx512(const double* angles, size_t begin, size_t end, int domain,
                                              Index* found) {
  const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const __m512d from = _mm512_set1_pd(domain);
  const __m512d to = _mm512_set1_pd(domain + 1.0);
  size_t count = 0;
  size_t i = begin;
  for (; i + 16 <= end; i += 16) {
    unsigned leaves = 0;
    for (const size_t half : {0, 8}) {
      __builtin_prefetch(angles + i + half + kAnglesAhead);
      const __m512d eight = _mm512_loadu_pd(angles + i + half);
      leaves |= (_mm512_cmp_pd_mask(eight, from, _CMP_LT_OQ) | _mm512_cmp_pd_mask(eight, to, _CMP_GE_OQ))
                << half;
    }
    const __m512i indices = _mm512_add_epi32(lanes, _mm512_set1_epi32(static_cast<int>(i)));
    _mm512_storeu_si512(found + count, _mm512_maskz_compress_epi32(leaves, indices));
    count += __builtin_popcount(leaves);
  }
  return count + find_portably(angles, 1, i, end, domain, found + count);
}
#endif

}  // namespace

Layout::Layout(const std::string& name, size_t capacity) {
  // An odd number of cache lines, so that the columns do not compete for one set of the cache.
  const size_t column = round_up(capacity, 2 * kDoublesInLine) + kDoublesInLine;
  const bool angles_apart = name == "soa" || name == "split";
  stride = name == "soa" ? 1 : name == "split" ? kRest : name == "padded" ? 2 * kDoublesInLine : kDoubles;
  angle_stride = angles_apart ? 1 : stride;
  rest = angles_apart ? column : 1;
  spacing = name == "soa" ? column : 1;
  doubles = angles_apart ? kDoubles * column : stride * capacity;
}

Particle Particles::get(size_t i) {
  Particle particle = {angle(i), identity(i), radius(i), {}};
  const double* rest = &radius(i);
  for (double& value : particle.payload) value = *(rest += layout.spacing);
  return particle;
}

void Particles::set(size_t i, const Particle& particle) {
  angle(i) = particle.angle;
  identity(i) = particle.identity;
  double* rest = &radius(i);
  *rest = particle.radius;
  for (const double value : particle.payload) *(rest += layout.spacing) = value;
}

Column Particles::column(Coordinate which) {
  return which == Coordinate::angle ? Column{&angle(0), layout.angle_stride}
                                    : Column{&radius(0), layout.stride};
}

size_t Particles::find_leavers(const Column& column, size_t begin, size_t end, int domain, Index* found) {
#ifdef __x86_64__
  if (column.stride == 1 && vectors_ == Vectors::avx512)
    return find_avx512(column.first, begin, end, domain, found);
  if (column.stride == 1 && vectors_ == Vectors::avx2)
    return find_avx2(column.first, begin, end, domain, found);
#endif
  return find_portably(column.first, column.stride, begin, end, domain, found);
}

void Particles::list_pieces(size_t first, size_t count, const Layout& there, size_t at,
                            std::vector<Piece>& pieces) {
  const double* data = memory.data();
  pieces.assign(1,
                {data + first * layout.angle_stride, at * layout.angle_stride, count * layout.angle_stride});
  const size_t others = layout.angle_stride != 1 ? 0 : layout.spacing == 1 ? 1 : kRest;
  for (size_t k = 0; k < others; ++k)
    pieces.push_back({data + layout.rest + k * layout.spacing + first * layout.stride,
                      there.rest + k * there.spacing + at * layout.stride, count * layout.stride});
}

void Particles::prefetch(const Index* indices, size_t count) {
  if (layout.spacing != 1) return;  // columns are read densely enough for the hardware's prefetcher
  const double* rest = &identity(0);
  for (size_t n = 0; n < count; ++n) {
    const double* first = rest + indices[n] * layout.stride;
    __builtin_prefetch(&angle(indices[n]));
    __builtin_prefetch(first);
    __builtin_prefetch(first + kRest / 2);
    __builtin_prefetch(first + kRest - 1);
  }
}

void Particles::gather(const Index* indices, size_t count, Particle* packed) {
  const double* angles = memory.data();
  const double* rest = &identity(0);
  if (layout.spacing != 1) {
    for (size_t k = 0; k < kDoubles; ++k)
      for (size_t n = 0; n < count; ++n)
        reinterpret_cast<double*>(packed + n)[k] = angles[k * layout.spacing + indices[n]];
    return;
  }
  prefetch(indices, std::min(kAhead, count));
  for (size_t n = 0; n < count; ++n) {
    if (n + kAhead < count) prefetch(indices + n + kAhead, 1);
    packed[n].angle = angles[indices[n] * layout.angle_stride];
    std::memcpy(reinterpret_cast<double*>(packed + n) + 1, rest + indices[n] * layout.stride, kRestBytes);
  }
}

void Particles::scatter(const Particle* packed, size_t count, const Index* indices) {
  double* angles = memory.data();
  double* rest = &identity(0);
  if (layout.spacing != 1) {
    for (size_t k = 0; k < kDoubles; ++k)
      for (size_t n = 0; n < count; ++n)
        angles[k * layout.spacing + indices[n]] = reinterpret_cast<const double*>(packed + n)[k];
    return;
  }
  for (size_t n = 0; n < count; ++n) {
    if (n + kAhead < count) prefetch(indices + n + kAhead, 1);
    angles[indices[n] * layout.angle_stride] = packed[n].angle;
    std::memcpy(rest + indices[n] * layout.stride, reinterpret_cast<const double*>(packed + n) + 1,
                kRestBytes);
  }
}

}  // namespace pgasbench::shift
