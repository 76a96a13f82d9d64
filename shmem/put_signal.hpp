// Put-with-signal came with OpenSHMEM 1.5. Some headers declare it over a stub that moves nothing, so it
// is used only where PGASBENCH_PUT_SIGNAL=1 says that it works. The harness finds that out by trying.
#pragma once

#include <shmem.h>

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "common/problem.hpp"

namespace pgasbench {

inline bool put_signal_works() {
  const char* setting = std::getenv("PGASBENCH_PUT_SIGNAL");
  const bool asked = setting != nullptr && std::string_view(setting) == "1";
#ifndef SHMEM_SIGNAL_ADD
  if (asked) throw Unsupported("this library has no put-with-signal: unset PGASBENCH_PUT_SIGNAL");
#endif
  return asked;
}

}  // namespace pgasbench
