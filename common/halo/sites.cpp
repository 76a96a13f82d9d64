#include "common/halo/sites.hpp"

#include <cstring>
#include <tuple>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace pgasbench::halo {
namespace {

constexpr size_t kFloats = std::tuple_size_v<Site>;

// Inlined into each of the functions below, where the compiler vectorises it for that one's instructions.
[[gnu::always_inline]] inline void add_plainly(const std::vector<Run>& runs, float change, Site* field) {
  for (const Run& run : runs) {
    auto* values = reinterpret_cast<float*>(field + run.in_field);
    for (size_t i = 0; i < run.sites * kFloats; ++i) values[i] += change;
  }
}

// No branch: which neighbours are ghosts changes from site to site.
inline const float* neighbour(int32_t from, const Site* field, const Site* ghosts) {
  const Site* const arrays[] = {field, ghosts};
  const int32_t is_ghost = from < 0 ? 1 : 0;
  return arrays[is_ghost][from ^ -is_ghost].data();
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void add_avx2(const std::vector<Run>& runs, float change, Site* field) {
  add_plainly(runs, change, field);
}

[[gnu::target("avx512f")]] void add_avx512(const std::vector<Run>& runs, float change, Site* field) {
  add_plainly(runs, change, field);
}

// A site fills six of a register's eight lanes, so wider registers have nothing to add.
[[gnu::target("avx2")]] void sum_avx2(const Stencil* stencils, size_t count, const Site* field,
                                      const Site* ghosts, Site* sums) {
  const __m256i six = _mm256_setr_epi32(-1, -1, -1, -1, -1, -1, 0, 0);
  for (const Stencil* stencil = stencils; stencil < stencils + count; ++stencil) {
    int32_t any_ghost = 0;
    for (const int32_t from : stencil->from) any_ghost |= from;
    __m256 sum = _mm256_setzero_ps();
    if (any_ghost >= 0) {
      for (const int32_t from : stencil->from) sum += _mm256_maskload_ps(field[from].data(), six);
    } else {
      for (const int32_t from : stencil->from) sum += _mm256_maskload_ps(neighbour(from, field, ghosts), six);
    }
    std::memcpy(&sums[stencil->site], &sum, sizeof(Site));
  }
}
#endif

}  // namespace

void copy_runs(const std::vector<Run>& runs, const Site* field, Site* buffer) {
  constexpr size_t kWorthACall = 3;  // faces across the first axis come in runs of one or two sites
  for (const Run& run : runs) {
    if (run.sites >= kWorthACall) {
      std::memcpy(buffer + run.in_buffer, field + run.in_field, run.bytes());
    } else {
      buffer[run.in_buffer] = field[run.in_field];
      buffer[run.in_buffer + run.sites - 1] = field[run.in_field + run.sites - 1];
    }
  }
}

void extend(std::vector<Run>& runs, size_t in_field, size_t in_buffer, size_t sites) {
  if (runs.empty() || runs.back().in_field + runs.back().sites != in_field ||
      runs.back().in_buffer + runs.back().sites != in_buffer)
    runs.push_back({static_cast<uint32_t>(in_field), static_cast<uint32_t>(in_buffer), 0});
  runs.back().sites += sites;
}

void add_to_runs(const std::vector<Run>& runs, float change, Site* field, [[maybe_unused]] Vectors vectors) {
#ifdef __x86_64__
  if (vectors == Vectors::avx512) return add_avx512(runs, change, field);
  if (vectors == Vectors::avx2) return add_avx2(runs, change, field);
#endif
  add_plainly(runs, change, field);
}

void sum_sites(const Stencil* stencils, size_t count, const Site* field, const Site* ghosts, Site* sums,
               [[maybe_unused]] Vectors vectors) {
#ifdef __x86_64__
  if (vectors != Vectors::portable) return sum_avx2(stencils, count, field, ghosts, sums);
#endif
  for (const Stencil* stencil = stencils; stencil < stencils + count; ++stencil) {
    Site sum = {};
    for (const int32_t from : stencil->from) {
      const float* values = neighbour(from, field, ghosts);
      for (size_t i = 0; i < kFloats; ++i) sum[i] += values[i];
    }
    sums[stencil->site] = sum;
  }
}

}  // namespace pgasbench::halo
