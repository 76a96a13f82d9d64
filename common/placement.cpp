#include "common/placement.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <set>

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

// Containers with different host names may share CPUs; the kernel's boot id tells.
std::string kernel_identity() {
  std::string identity;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> identity;
  return identity.empty() ? host_name() : identity.substr(0, 15);
}

#ifdef __linux__
std::set<int> allowed_cpus() {
  cpu_set_t mask;
  std::set<int> cpus;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    if (CPU_ISSET(cpu, &mask)) cpus.insert(cpu);
  return cpus;
}
#else
std::set<int> allowed_cpus() { return {}; }
#endif

std::string as_ranges(const std::set<int>& cpus) {
  std::vector<std::string> ranges;
  for (const int first : cpus) {
    if (cpus.count(first - 1) != 0) continue;
    int last = first;
    while (cpus.count(last + 1) != 0) ++last;
    ranges.push_back(first == last ? text(first) : text(first, "-", last));
  }
  return join(ranges, ",");
}

std::set<int> from_ranges(const std::string& ranges) {
  std::set<int> cpus;
  if (ranges.empty()) return cpus;
  for (const std::string& range : split(ranges, ',')) {
    const std::vector<std::string> ends = split(range, '-');
    for (int cpu = std::stoi(ends.front()); cpu <= std::stoi(ends.back()); ++cpu) cpus.insert(cpu);
  }
  return cpus;
}

// One hardware thread of every core comes before any core's second.
std::vector<int> cores_first(const std::set<int>& cpus) {
  std::vector<int> ordered(cpus.begin(), cpus.end());
  std::stable_partition(ordered.begin(), ordered.end(), [](int cpu) {
    int first_sibling = cpu;
    std::ifstream(text("/sys/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list")) >>
        first_sibling;
    return first_sibling == cpu;
  });
  return ordered;
}

void run_on([[maybe_unused]] int cpu) {
#ifdef __linux__
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
#endif
}

void pin_among_equals(Runtime& runtime, const std::vector<std::string>& kernels) {
  const std::set<int> cpus = allowed_cpus();
  const std::vector<std::string> all = runtime.all_gather(as_ranges(cpus));
  const int me = runtime.rank();
  size_t equals = 0;
  size_t before_me = 0;
  for (int rank = 0; rank < runtime.ranks(); ++rank) {
    if (kernels[rank] != kernels[me] || all[rank] != all[me]) continue;
    ++equals;
    if (rank < me) ++before_me;
  }
  if (equals <= cpus.size()) run_on(cores_first(cpus)[before_me]);
}

// Whether more ranks are confined to this rank's CPUs than there are of them.
bool is_crowded(int me, const std::vector<std::string>& kernels, const std::vector<std::string>& cpus) {
  const std::set<int> mine = from_ranges(cpus[me]);
  size_t confined = 0;
  for (size_t rank = 0; rank < kernels.size(); ++rank) {
    if (kernels[rank] != kernels[me]) continue;
    const std::set<int> theirs = from_ranges(cpus[rank]);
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

std::string memory_domain([[maybe_unused]] bool numa) {
  unsigned domain = 0;
#ifdef __linux__
  if (numa && simulator == nullptr) syscall(SYS_getcpu, nullptr, &domain, nullptr);
#endif
  return text(host_name(), "/", domain);
}

Placement locate_ranks(Runtime& runtime, bool pin) {
  Placement placement;
  std::map<std::string, int> nodes;
  for (const std::string& host : runtime.all_gather(host_name())) {
    const auto [node, is_new] = nodes.emplace(host, static_cast<int>(nodes.size()));
    if (is_new) placement.hosts.push_back(host);
    placement.node_of.push_back(node->second);
  }
  if (simulator != nullptr) {
    placement.cpus.resize(runtime.ranks());
    return placement;
  }
  const std::vector<std::string> kernels = runtime.all_gather(kernel_identity());
  if (pin) pin_among_equals(runtime, kernels);
  placement.cpus = runtime.all_gather(as_ranges(allowed_cpus()));
  placement.oversubscribed = runtime.max(is_crowded(runtime.rank(), kernels, placement.cpus) ? 1 : 0) != 0;
  placement.cpu_quota = short_quota(runtime, kernels[runtime.rank()]);
  if (placement.cpu_quota > 0) placement.oversubscribed = true;
  placement.libraries = loaded_libraries();
  const std::string mine = join(placement.libraries, " ");
  placement.mixed_libraries = runtime.max(runtime.broadcast(mine, 0) != mine ? 1 : 0) != 0;
  return placement;
}

}  // namespace pgasbench
