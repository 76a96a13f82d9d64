// Latency of a barrier of all ranks.
//
// Arrival:  no rank leaves before every rank has entered.
// Reuse:    there is no buffer.
// Progress: all ranks wait inside the library.

#include <shmem.h>

#include "common/latency/latency.hpp"
#include "shmem/latency/word.hpp"

namespace pgasbench::latency {

class Barrier final : public OnWord {
 public:
  using OnWord::OnWord;

  uint64_t operate() override {
    shmem_barrier_all();
    return 0;
  }
};

const Register<Barrier> barrier_variant("barrier");

}  // namespace pgasbench::latency
