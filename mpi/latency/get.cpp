// Latency of a get of one word.
//
// Arrival:  the origin waits for the word.
// Reuse:    the target writes its word only between the checker's barriers.
// Progress: unless it is `busy`, the target waits inside the library for the batch to end.

#include <mpi.h>

#include "common/latency/latency.hpp"
#include "mpi/latency/word.hpp"

namespace pgasbench::latency {

class Get final : public OnWord {
 public:
  using OnWord::OnWord;

  uint64_t operate() override {
    if (!latency_.is_origin) return 0;
    uint64_t value = 0;
    MPI_Get(&value, 1, MPI_UINT64_T, latency_.target, 0, 1, MPI_UINT64_T, word_);
    MPI_Win_flush_local(latency_.target, word_);
    return value;
  }
};

const Register<Get> get_variant("get");

}  // namespace pgasbench::latency
