#include "common/halo/strides.hpp"

#include <cstring>
#include <type_traits>

namespace pgasbench::halo {
namespace {

// Calls `loop` with the length of a run. For the common cells that is a constant, so copying needs no call.
template <class Loop>
void with_length(size_t bytes, Loop loop) {
  switch (bytes) {
    case 4:
      return loop(std::integral_constant<size_t, 4>());
    case 8:
      return loop(std::integral_constant<size_t, 8>());
    case 16:
      return loop(std::integral_constant<size_t, 16>());
    default:
      return loop(bytes);
  }
}

template <class Length>
void flip(std::byte* at, Length bytes, std::byte bits) {
  for (size_t i = 0; i < bytes; ++i) at[i] ^= bits;
}

}  // namespace

std::vector<Strided> as_strided(const std::vector<Run>& runs) {
  std::vector<Strided> all;
  Run previous = {};
  for (const Run run : runs) {
    const int64_t field_stride = int64_t{run.in_field} - previous.in_field;
    const int64_t buffer_stride = int64_t{run.in_buffer} - previous.in_buffer;
    if (all.empty() || run.sites != previous.sites ||
        (all.back().count > 1 &&
         (all.back().field_stride != field_stride || all.back().buffer_stride != buffer_stride))) {
      all.push_back({run});
    } else {
      all.back() = {all.back().first, all.back().count + 1, field_stride, buffer_stride};
    }
    previous = run;
  }
  return all;
}

void copy_strided(const std::vector<Strided>& all, const std::byte* field, std::byte* buffer) {
  for (const Strided runs : all)
    with_length(runs.first.sites, [=](auto bytes) {
      for (int64_t i = 0; i < runs.count; ++i)
        std::memcpy(buffer + runs.first.in_buffer + i * runs.buffer_stride,
                    field + runs.first.in_field + i * runs.field_stride, bytes);
    });
}

void flip_strided(const std::vector<Strided>& all, std::byte bits, std::byte* field) {
  for (const Strided runs : all)
    with_length(runs.first.sites, [=](auto bytes) {
      for (int64_t i = 0; i < runs.count; ++i)
        flip(field + runs.first.in_field + i * runs.field_stride, bytes, bits);
    });
}

}  // namespace pgasbench::halo
