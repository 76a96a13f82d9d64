// Latency of a round trip of blocking sends and receives.
//
// Arrival:  a receive returns with its word.
// Reuse:    a send returns when its word is free.
// Progress: one partner always receives while the other sends, so neither needs buffering.

#include <mpi.h>

#include "common/latency/latency.hpp"
#include "mpi/latency/word.hpp"

namespace pgasbench::latency {

class TwoSided final : public OnWord {
 public:
  using OnWord::OnWord;

  uint64_t operate() override {
    const int partner = latency_.partner.rank;
    const uint64_t token = latency_.token();
    uint64_t seen = 0;
    if (latency_.is_origin) MPI_Send(&token, 1, MPI_UINT64_T, partner, 0, MPI_COMM_WORLD);
    MPI_Recv(&seen, 1, MPI_UINT64_T, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!latency_.is_origin) MPI_Send(&seen, 1, MPI_UINT64_T, partner, 0, MPI_COMM_WORLD);
    return seen;
  }
};

const Register<TwoSided> two_sided_variant("two-sided");

}  // namespace pgasbench::latency
