// The rings of toroidal domains, their radial shells, and how particles wander. Closed forms only.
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

enum class Coordinate { angle, radius };

// The ranks that differ in one coordinate alone: a ring of domains, or the shells of one domain.
struct Line {
  int rank_of(int member) const { return first_rank + member * rank_stride; }
  // Which of next_door is on the shorter way to a position.
  int side_towards(int there) const;

  Coordinate coordinate;
  int members;
  int me;
  int first_rank;
  int rank_stride;
  // Up, then down. Shells do not wrap around, but their two ends exchange empty messages as if they did.
  std::vector<Peer> next_door = {};
};

class Ring {
 public:
  explicit Ring(const Case& request);

  int domain_of(int rank) const { return rank / domain_stride_ % domains; }
  int shell_of(int rank) const { return rank / shell_stride_ % shells; }
  // Particles never leave the torus that they start in, which is named by its lowest rank.
  int torus_of(int rank) const {
    return rank - domain_of(rank) * domain_stride_ - shell_of(rank) * shell_stride_;
  }
  int domain_at(int domain, int move) const;
  int rank_at(int rank, int move, int outward = 0) const;
  Line line(Coordinate along, int rank) const;
  // The distinct other ranks within reach, nearest first.
  std::vector<Peer> peers_of(int rank) const;

  // The probabilities that a particle makes this move in one step.
  double chance(int domain, int move) const;
  double radial_chance(int shell, int move) const;
  Load load(double particles) const;
  // The fraction of all particles that changes shell in a step.
  double radial_fraction() const;

  const int domains;
  const int shells;
  const int reach;
  const double near;
  const double far;
  const double drift;

 private:
  const int domain_stride_;
  const int shell_stride_;
};

}  // namespace pgasbench::shift
