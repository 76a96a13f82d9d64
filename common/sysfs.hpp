#pragma once

#include <cstdlib>
#include <string>

namespace pgasbench {

// Where the kernel's counters and limits are. PGASBENCH_SYSFS names a stand-in.
inline std::string sysfs() {
  const char* named = std::getenv("PGASBENCH_SYSFS");
  return named != nullptr ? named : "/sys";
}

}  // namespace pgasbench
