#pragma once

#include <glob.h>

#include <cstdlib>
#include <string>
#include <vector>

namespace pgasbench {

// Where the kernel's counters and limits are. PGASBENCH_SYSFS names a stand-in.
inline std::string sysfs() {
  const char* named = std::getenv("PGASBENCH_SYSFS");
  return named != nullptr ? named : "/sys";
}

inline std::vector<std::string> matching(const std::string& pattern) {
  glob_t found = {};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

}  // namespace pgasbench
