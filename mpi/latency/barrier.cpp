// Latency of a barrier of all ranks.
//
// Arrival:  no rank leaves before every rank has entered.
// Reuse:    there is no buffer.
// Progress: all ranks wait inside the library.

#include <mpi.h>

#include "common/latency/latency.hpp"
#include "mpi/latency/word.hpp"

namespace pgasbench::latency {

class Barrier final : public OnWord {
 public:
  using OnWord::OnWord;

  uint64_t operate() override {
    MPI_Barrier(MPI_COMM_WORLD);
    return 0;
  }
};

const Register<Barrier> barrier_variant("barrier");

}  // namespace pgasbench::latency
