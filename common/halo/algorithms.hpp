// What the catalog's entries for halo and stencil share.
#pragma once

#include <vector>

#include "common/catalog.hpp"

namespace pgasbench::halo {

// A rank's bytes, for both parities and all fields.
struct Buffers {
  double field;
  double faces;
};

// `add_merged` adds a step's messages where all the faces for one rank make one. `paper` is the origin of
// the three algorithms that Shan et al. measured.
std::vector<Algorithm> algorithms(const char* paper, Buffers (*buffers_of)(const Case&),
                                  void (*add_merged)(const Case&, Plan&));

Parameter split_parameter();
Parameter reductions_parameter();
// Refuses split=all on one rank.
void check_split(const Case& request);

}  // namespace pgasbench::halo
