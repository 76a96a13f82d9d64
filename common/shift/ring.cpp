#include "common/shift/ring.hpp"

#include <algorithm>
#include <cstdlib>

#include "common/factors.hpp"

namespace pgasbench::shift {

Ring::Ring(const Case& request)
    : domains(static_cast<int>(request.count("domains"))),
      reach(static_cast<int>(request.count("reach"))),
      near(request.real("near")),
      far(request.real("far")),
      drift(request.real("drift")),
      stride_(request.ranks() / domains) {}

int Ring::domain_at(int domain, int move) const { return static_cast<int>(wrap(domain + move, domains)); }

std::vector<Peer> Ring::peers_of(int rank) const {
  std::vector<int> offsets;  // the same list on every rank, so it numbers the flags
  const auto slot_of = [&](int move) {
    return static_cast<int>(std::find(offsets.begin(), offsets.end(), domain_at(0, move)) - offsets.begin());
  };
  for (int distance = 1; distance <= reach; ++distance)
    for (const int move : {distance, -distance})
      if (domain_at(0, move) != 0 && slot_of(move) == static_cast<int>(offsets.size()))
        offsets.push_back(domain_at(0, move));

  std::vector<Peer> peers;
  peers.reserve(offsets.size());
  for (const int offset : offsets)
    peers.push_back({rank_at(rank, offset), slot_of(offset), slot_of(-offset)});
  return peers;
}

// Drift favours the moves that bring a particle nearer to domain 0.
double Ring::chance(int domain, int move) const {
  const auto from_zero = [&](int somewhere) { return std::min(somewhere, domains - somewhere); };
  const int nearer = std::clamp(from_zero(domain) - from_zero(domain_at(domain, move)), -1, 1);
  return (std::abs(move) == 1 ? near : far) / 2 * (1 + drift * nearer);
}

Load Ring::load(double particles) const {
  Load load = {particles, 0, 0};
  const uint64_t steps = drift == 0 ? 1 : kDriftingSteps;
  std::vector<double> held(domains, particles);
  for (uint64_t step = 0; step < steps; ++step) {
    std::vector<double> leaving(domains);
    std::vector<double> arriving(domains);
    for (int domain = 0; domain < domains; ++domain)
      for (const int move : kMoves) {
        if (domain_at(domain, move) == domain) continue;
        leaving[domain] += held[domain] * chance(domain, move);
        arriving[domain_at(domain, move)] += held[domain] * chance(domain, move);
      }
    for (int domain = 0; domain < domains; ++domain) {
      held[domain] += arriving[domain] - leaving[domain];
      load.most_held = std::max(load.most_held, held[domain]);
      load.most_moving = std::max({load.most_moving, leaving[domain], arriving[domain]});
      load.moved += leaving[domain] / domains / static_cast<double>(steps);
    }
  }
  return load;
}

}  // namespace pgasbench::shift
