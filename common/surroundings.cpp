#include "common/surroundings.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include "common/sysfs.hpp"
#include "common/text.hpp"

namespace pgasbench {
namespace {

// "max" and -1 mean no limit.
double quota_in(const std::string& group, bool unified) {
  double microseconds = 0;
  double period = 0;
  if (unified) {
    std::ifstream(group + "/cpu.max") >> microseconds >> period;
  } else {
    std::ifstream(group + "/cpu.cfs_quota_us") >> microseconds;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  return microseconds > 0 && period > 0 ? microseconds / period : 0;
}

}  // namespace

Quota cpu_quota() {
  Quota tightest;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A container may see its own group as the root, under a name that does not exist there.
    for (;; path.erase(path.rfind('/'))) {
      const std::string group = text(sysfs(), "/fs/cgroup", unified ? "" : "/cpu", path);
      const double cpus = quota_in(group, unified);
      if (cpus > 0 && (tightest.cpus == 0 || cpus <= tightest.cpus)) tightest = {cpus, group};
      if (path.find('/') == std::string::npos) break;
    }
  }
  return tightest;
}

std::vector<std::string> loaded_library_paths() {
  constexpr const char* kStems[] = {"libmpi",    "liboshmem", "libsma",   "libshmem", "libucp",  "libucc",
                                    "libfabric", "libpsm",    "libhcoll", "libsharp", "libxpmem"};
  std::set<std::string> files;
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    const std::string file = split(line, '/').back();
    if (std::any_of(std::begin(kStems), std::end(kStems),
                    [&](const char* stem) { return file.rfind(stem, 0) == 0; }))
      files.insert(line.substr(line.find('/')));
  }
  return {files.begin(), files.end()};
}

}  // namespace pgasbench
