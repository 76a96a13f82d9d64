// The loops over a halo's sites.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/halo/lattice.hpp"
#include "common/vectors.hpp"

namespace pgasbench::halo {

// Three single-precision complex numbers.
using Site = std::array<float, 6>;

// Consecutive sites of a field array that are consecutive in a buffer of faces or ghosts too.
struct Run {
  size_t bytes() const { return sites * sizeof(Site); }

  uint32_t in_field;
  uint32_t in_buffer;
  uint32_t sites;
};

// The neighbours of one site, as indices into the field, or their complements for ghosts.
struct Stencil {
  uint32_t site;
  std::array<int32_t, kGathers> from;
};

// Adds a run, or lengthens the last one.
void extend(std::vector<Run>& runs, size_t in_field, size_t in_buffer, size_t sites = 1);
void copy_runs(const std::vector<Run>& runs, const Site* field, Site* buffer);
void add_to_runs(const std::vector<Run>& runs, float change, Site* field, Vectors vectors);
void sum_sites(const Stencil* stencils, size_t count, const Site* field, const Site* ghosts, Site* sums,
               Vectors vectors);

}  // namespace pgasbench::halo
