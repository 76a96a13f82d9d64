// What this process was given besides its CPUs. Linux tells; elsewhere the answers are empty.
#pragma once

#include <string>
#include <vector>

namespace pgasbench {

// The tightest limit on the CPU time of this process's control group, or of one above it.
struct Quota {
  double cpus = 0;  // 0 if there is none
  std::string group;
};

Quota cpu_quota();

// The files of the communication libraries that are loaded, with links followed, such as libmpich.so.12.2.2.
std::vector<std::string> loaded_library_paths();

}  // namespace pgasbench
