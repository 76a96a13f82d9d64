// Latency of an atomic fetch-add.
//
// Arrival:  the origin waits for the old value.
// Reuse:    nothing but fetch-add touches the word.
// Progress: unless it is `busy`, the target waits inside the library for the batch to end.

#include <mpi.h>

#include "common/latency/latency.hpp"
#include "mpi/latency/word.hpp"

namespace pgasbench::latency {

class FetchAdd final : public OnWord {
 public:
  using OnWord::OnWord;

  uint64_t operate() override {
    if (!latency_.is_origin) return 0;
    const uint64_t one = 1;
    uint64_t before = 0;
    MPI_Fetch_and_op(&one, &before, MPI_UINT64_T, latency_.target, 0, MPI_SUM, word_);
    MPI_Win_flush(latency_.target, word_);
    return before;
  }
};

const Register<FetchAdd> fetch_add_variant("fetch-add");

}  // namespace pgasbench::latency
