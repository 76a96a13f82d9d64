#include "common/shift/ring.hpp"

#include <algorithm>
#include <cstdlib>

#include "common/factors.hpp"

namespace pgasbench::shift {

int Line::side_towards(int there) const {
  const bool up = coordinate == Coordinate::angle ? 2 * wrap(there - me, members) <= members : there > me;
  return up ? 0 : 1;
}

Ring::Ring(const Case& request)
    : domains(static_cast<int>(request.count("domains"))),
      shells(static_cast<int>(request.count("radial"))),
      reach(static_cast<int>(request.count("reach"))),
      near(request.real("near")),
      far(request.real("far")),
      drift(request.real("drift")),
      domain_stride_(request.word("adjacent") == "toroidal" ? 1 : request.ranks() / domains),
      shell_stride_(request.word("adjacent") == "toroidal" ? domains : 1) {}

int Ring::domain_at(int domain, int move) const { return static_cast<int>(wrap(domain + move, domains)); }

int Ring::rank_at(int rank, int move, int outward) const {
  return rank + (domain_at(domain_of(rank), move) - domain_of(rank)) * domain_stride_ +
         outward * shell_stride_;
}

Line Ring::line(Coordinate along, int rank) const {
  Line line = along == Coordinate::angle ? Line{along, domains, domain_of(rank), 0, domain_stride_}
                                         : Line{along, shells, shell_of(rank), 0, shell_stride_};
  line.first_rank = rank - line.me * line.rank_stride;
  line.next_door = {{line.rank_of((line.me + 1) % line.members), 0, 1},
                    {line.rank_of((line.me + line.members - 1) % line.members), 1, 0}};
  return line;
}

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

// A tenth of the toroidal rates. A particle that would leave the plasma stays, so no shell fills.
double Ring::radial_chance(int shell, int move) const {
  if (shell + move < 0 || shell + move >= shells) return 0;
  return (std::abs(move) == 1 ? near : far) / 20;
}

double Ring::radial_fraction() const {
  double sum = 0;
  for (int shell = 0; shell < shells; ++shell)
    for (const int move : kMoves) sum += radial_chance(shell, move);
  return sum / shells;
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
  if (shells > 1) load.most_moving = std::max(load.most_moving, load.most_held * (near + far) / 10);
  return load;
}

}  // namespace pgasbench::shift
