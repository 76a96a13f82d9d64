// Rank i pairs with rank i + ranks/2, so that on two nodes every pair crosses the network.
#pragma once

#include "common/catalog.hpp"
#include "common/job.hpp"
#include "common/peer.hpp"

namespace pgasbench {

inline Peer partner_in(const Job& job) { return {(job.rank + job.ranks / 2) % job.ranks, 0, 0}; }

inline void require_pairs(const Case& request) {
  if (request.ranks() % 2 != 0)
    throw Refusal(request.pattern().name, " pairs the ranks, so it needs an even number of them, not ",
                  request.ranks(), ": use ", int64_t{request.ranks()} + 1);
}

}  // namespace pgasbench
