#pragma once

#include <cstddef>

#include "common/halo/halo.hpp"
#include "common/stencil/stencil.hpp"

namespace pgasbench::halo {

// Registers a variant that is a template over the site, for both halo and stencil.
template <template <class> class ForSite>
struct RegisterExchange {
  explicit RegisterExchange(const char* algorithm) : for_halo(algorithm), for_stencil(algorithm) {}

  Register<ForSite<Site>, Halo> for_halo;
  Register<ForSite<std::byte>, stencil::Stencil> for_stencil;
};

}  // namespace pgasbench::halo
