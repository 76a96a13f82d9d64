// Rank i pairs with rank i + ranks/2, so that on two nodes every pair crosses the network.
#pragma once

#include "common/catalog.hpp"
#include "common/job.hpp"
#include "common/peer.hpp"

namespace pgasbench {

inline Peer partner_in(const Job& job) { return {(job.rank + job.ranks / 2) % job.ranks, 0, 0}; }

inline double bytes_between_partners(const Case& request, const NodeOf& node_of) {
  const int pairs = request.ranks() / 2;
  double apart = 0;
  for (int rank = 0; rank < pairs; ++rank) apart += node_of(rank) != node_of(rank + pairs) ? 1 : 0;
  return request.plan().bytes * apart / pairs;
}

inline void require_pairs(const Case& request) {
  if (request.ranks() % 2 != 0)
    throw WrongRankCount(request.pattern().name, " pairs the ranks, so it needs an even number of them, not ",
                         request.ranks(), ": use ", int64_t{request.ranks()} + 1);
}

}  // namespace pgasbench
