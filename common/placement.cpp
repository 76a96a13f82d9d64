#include "common/placement.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>

#include "common/cpus.hpp"
#include "common/simulator.hpp"
#include "common/surroundings.hpp"
#include "common/text.hpp"

namespace pgasbench {
namespace {

std::string host_name() {
  if (simulator != nullptr) return simulator->host_name();
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  return name;
}

// Whether more ranks are confined to this rank's CPUs than there are of them.
bool is_crowded(int me, const std::vector<std::string>& kernels, const std::vector<std::string>& cpus) {
  const Cpus mine = from_ranges(cpus[me]);
  size_t confined = 0;
  for (size_t rank = 0; rank < kernels.size(); ++rank) {
    if (kernels[rank] != kernels[me]) continue;
    const Cpus theirs = from_ranges(cpus[rank]);
    if (std::includes(mine.begin(), mine.end(), theirs.begin(), theirs.end())) ++confined;
  }
  return confined > (mine.empty() ? static_cast<size_t>(sysconf(_SC_NPROCESSORS_ONLN)) : mine.size());
}

// Collective. The kernel stops all of a group's ranks for the rest of each period once its quota is used.
double short_quota(Runtime& runtime, const std::string& kernel) {
  const Quota quota = cpu_quota();
  if (runtime.max(quota.cpus > 0 ? 1 : 0) == 0) return 0;
  const std::string mine = text(std::hash<std::string>()(text(kernel, host_name(), quota.group)));
  const std::vector<std::string> groups = runtime.all_gather(mine);
  const bool is_short = quota.cpus < static_cast<double>(std::count(groups.begin(), groups.end(), mine));
  return static_cast<double>(runtime.max(is_short ? std::lround(1000 * quota.cpus) : 0)) / 1000;
}

}  // namespace

std::string kernel_identity() {
  std::string identity;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> identity;
  return identity.empty() ? host_name() : identity.substr(0, 15);
}

std::string memory_domain([[maybe_unused]] bool numa) {
  unsigned domain = 0;
#ifdef __linux__
  if (numa && simulator == nullptr) syscall(SYS_getcpu, nullptr, &domain, nullptr);
#endif
  return text(host_name(), "/", domain);
}

Placement locate_ranks(Runtime& runtime) {
  Placement placement;
  std::map<std::string, int> nodes;
  for (const std::string& host : runtime.all_gather(host_name())) {
    const auto [node, is_new] = nodes.emplace(host, static_cast<int>(nodes.size()));
    if (is_new) placement.hosts.push_back(host);
    placement.node_of.push_back(node->second);
  }
  if (simulator != nullptr) {
    placement.cpus.resize(runtime.ranks());
    placement.domains.resize(runtime.ranks());
    return placement;
  }
  const std::vector<std::string> kernels = runtime.all_gather(kernel_identity());
  placement.cpus = runtime.all_gather(as_ranges(allowed_cpus()));
  placement.domains = runtime.all_gather(as_ranges(domains_of(allowed_cpus())));
  placement.oversubscribed = runtime.max(is_crowded(runtime.rank(), kernels, placement.cpus) ? 1 : 0) != 0;
  placement.cpu_quota = short_quota(runtime, kernels[runtime.rank()]);
  if (placement.cpu_quota > 0) placement.oversubscribed = true;
  placement.library_paths = loaded_library_paths();
  for (const std::string& path : placement.library_paths)
    placement.libraries.push_back(split(path, '/').back());
  std::sort(placement.libraries.begin(), placement.libraries.end());
  const std::string mine = join(placement.libraries, " ");
  placement.mixed_libraries = runtime.max(runtime.broadcast(mine, 0) != mine ? 1 : 0) != 0;
  return placement;
}

}  // namespace pgasbench
