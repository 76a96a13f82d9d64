#include "common/vectors.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "common/array.hpp"
#include "common/parameter.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace pgasbench {
namespace {

constexpr const char* kNames[] = {"portable", "avx2", "avx512"};

// About one core's share of the caches of a server, where every core runs a rank.
constexpr size_t kCacheShare = size_t{8} << 20;

Vectors widest_here() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return Vectors::avx512;
  if (__builtin_cpu_supports("avx2")) return Vectors::avx2;
#endif
  return Vectors::portable;
}

Vectors choose_vectors() {
  const char* named = std::getenv("PGASBENCH_VECTORS");
  if (named == nullptr) return widest_here();
  const std::vector<std::string> names(std::begin(kNames), std::end(kNames));
  const std::string name = Parameter::choice("PGASBENCH_VECTORS", names, "").canonical(named);
  return std::min(widest_here(),
                  static_cast<Vectors>(std::find(names.begin(), names.end(), name) - names.begin()));
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] void stream_lines_avx512(char* to, const char* from, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(__m512i))
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to + at), _mm512_loadu_si512(from + at));
}

[[gnu::target("avx2")]] void stream_lines_avx2(char* to, const char* from, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(__m256i))
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at),
                        _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + at)));
}
#endif

}  // namespace

Vectors best_vectors() {
  static const Vectors best = choose_vectors();
  return best;
}

const char* name_of(Vectors vectors) { return kNames[static_cast<int>(vectors)]; }

bool outgrows_cache(size_t bytes) { return bytes > kCacheShare; }

void stream_copy(void* to, const void* from, size_t bytes, [[maybe_unused]] Vectors vectors) {
  auto* target = static_cast<char*>(to);
  const auto* source = static_cast<const char*>(from);
  size_t done = 0;
#ifdef __x86_64__
  const size_t head = -reinterpret_cast<uintptr_t>(to) % kCacheLine;
  if (vectors != Vectors::portable && bytes >= head + kCacheLine) {
    const size_t lines = (bytes - head) / kCacheLine * kCacheLine;
    if (head != 0) std::memcpy(target, source, head);
    (vectors == Vectors::avx512 ? stream_lines_avx512 : stream_lines_avx2)(target + head, source + head,
                                                                           lines);
    done = head + lines;
  }
#endif
  if (done != bytes) std::memcpy(target + done, source + done, bytes - done);
}

void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace pgasbench
