#include "common/cpus.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <tuple>
#include <utility>

#include "common/sysfs.hpp"
#include "common/text.hpp"

namespace pgasbench {
namespace {

std::set<int> listed_in(const std::string& file) {
  std::string ranges;
  std::ifstream(sysfs() + "/devices/system/" + file) >> ranges;
  return from_ranges(ranges);
}

std::map<int, int> domain_by_cpu() {
  std::map<int, int> domains;
  for (const int domain : listed_in("node/online"))
    for (const int cpu : listed_in(text("node/node", domain, "/cpulist"))) domains[cpu] = domain;
  return domains;
}

struct Seat {
  int cpu;
  int domain;
  int thread;  // how many allowed threads of its core come before it
  int turn;    // how many such threads of its domain come before it
};

std::vector<Seat> seats_of(const Cpus& allowed) {
  std::map<int, int> domains = domain_by_cpu();
  std::map<std::pair<int, int>, int> turns;
  std::vector<Seat> seats;
  for (const int cpu : allowed) {
    int thread = 0;
    for (const int sibling : listed_in(text("cpu/cpu", cpu, "/topology/thread_siblings_list")))
      if (sibling < cpu && allowed.count(sibling) != 0) ++thread;
    seats.push_back({cpu, domains[cpu], thread, turns[{domains[cpu], thread}]++});
  }
  return seats;
}

template <class Key>
void sort_by(std::vector<Seat>& seats, Key key) {
  std::sort(seats.begin(), seats.end(), [&](const Seat& a, const Seat& b) { return key(a) < key(b); });
}

}  // namespace

#ifdef __linux__
Cpus allowed_cpus(int thread) {
  cpu_set_t mask;
  Cpus cpus;
  if (sched_getaffinity(thread, sizeof mask, &mask) != 0) return cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    if (CPU_ISSET(cpu, &mask)) cpus.insert(cpu);
  return cpus;
}

void run_on(const Cpus& cpus, int thread) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  sched_setaffinity(thread, sizeof mask, &mask);
}
#else
Cpus allowed_cpus(int) { return {}; }
void run_on(const Cpus&, int) {}
#endif

std::vector<int> helper_threads() {
  std::vector<int> threads;
  for (const std::string& path : matching("/proc/self/task/*"))
    if (const int thread = std::stoi(split(path, '/').back()); thread != getpid()) threads.push_back(thread);
  return threads;
}

std::string as_ranges(const Cpus& cpus) {
  std::vector<std::string> ranges;
  for (const int first : cpus) {
    if (cpus.count(first - 1) != 0) continue;
    int last = first;
    while (cpus.count(last + 1) != 0) ++last;
    ranges.push_back(first == last ? text(first) : text(first, "-", last));
  }
  return join(ranges, ",");
}

Cpus from_ranges(const std::string& ranges) {
  Cpus cpus;
  if (ranges.empty()) return cpus;
  for (const std::string& range : split(ranges, ',')) {
    const std::vector<std::string> ends = split(range, '-');
    for (int cpu = std::stoi(ends.front()); cpu <= std::stoi(ends.back()); ++cpu) cpus.insert(cpu);
  }
  return cpus;
}

std::set<int> domains_of(const Cpus& cpus) {
  std::set<int> domains;
  for (const auto& [cpu, domain] : domain_by_cpu())
    if (cpus.count(cpu) != 0) domains.insert(domain);
  return domains;
}

std::vector<int> choose_cpus(const Cpus& allowed, size_t ranks, bool spread) {
  if (ranks > allowed.size()) return {};
  std::vector<Seat> seats = seats_of(allowed);
  sort_by(seats, [&](const Seat& s) { return std::tuple(s.thread, spread ? s.turn : 0, s.domain, s.cpu); });
  seats.resize(ranks);
  // Consecutive ranks are neighbours in most patterns, so they stay in one domain.
  sort_by(seats, [](const Seat& s) { return std::tuple(s.domain, s.thread, s.cpu); });
  std::vector<int> chosen;
  chosen.reserve(ranks);
  for (const Seat& seat : seats) chosen.push_back(seat.cpu);
  return chosen;
}

}  // namespace pgasbench
