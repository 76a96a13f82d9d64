// The rings of toroidal domains, and how particles wander on them. Closed forms only.
#pragma once

#include <cstdint>
#include <vector>

#include "common/catalog.hpp"
#include "common/peer.hpp"

namespace pgasbench::shift {

constexpr int kLongestMove = 2;
constexpr int kMoves[] = {1, -1, 2, -2};

// With drift the ranks fill and drain, so a batch ends after this many steps and the next starts afresh.
constexpr uint64_t kDriftingSteps = 8;

// What to expect over the steps of a batch.
struct Load {
  double most_held;    // on any rank, after any step
  double most_moving;  // into or out of any rank, in any step
  double moved;        // per rank and step, on average
};

class Ring {
 public:
  explicit Ring(const Case& request);

  int domain_of(int rank) const { return rank / stride_; }
  int ring_of(int rank) const { return rank % stride_; }
  int domain_at(int domain, int move) const;
  int rank_at(int rank, int move) const { return domain_at(domain_of(rank), move) * stride_ + ring_of(rank); }
  // The distinct other ranks within reach, nearest first.
  std::vector<Peer> peers_of(int rank) const;
  // The probability that a particle in `domain` makes this move in one step.
  double chance(int domain, int move) const;
  Load load(double particles) const;

  const int domains;
  const int reach;
  const double near;
  const double far;
  const double drift;

 private:
  const int stride_;
};

}  // namespace pgasbench::shift
