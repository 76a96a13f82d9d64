// The loops over a stencil's bytes. A face across the first axis comes a cell or two at a time, and walking a
// list of so many runs would take longer than copying them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/halo/sites.hpp"

namespace pgasbench::halo {

// Evenly spaced runs of one length.
struct Strided {
  Run first;
  uint32_t count = 1;
  int64_t field_stride = 0;
  int64_t buffer_stride = 0;
};

// The same runs in the same order.
std::vector<Strided> as_strided(const std::vector<Run>& runs);

void copy_strided(const std::vector<Strided>& all, const std::byte* field, std::byte* buffer);
void flip_strided(const std::vector<Strided>& all, std::byte bits, std::byte* field);

}  // namespace pgasbench::halo
