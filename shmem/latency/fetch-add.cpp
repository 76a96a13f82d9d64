// Latency of an atomic fetch-add.
//
// Arrival:  the origin waits for the old value.
// Reuse:    nothing but fetch-add touches the word.
// Progress: unless it is `busy`, the target waits inside the library for the batch to end.

#include <shmem.h>

#include "common/latency/latency.hpp"
#include "shmem/latency/word.hpp"

namespace pgasbench::latency {

class FetchAdd final : public OnWord {
 public:
  using OnWord::OnWord;

  uint64_t operate() override {
    if (!latency_.is_origin) return 0;
    return shmem_ulong_atomic_fetch_add(word_.data(), 1, latency_.target);
  }
};

const Register<FetchAdd> fetch_add_variant("fetch-add");

}  // namespace pgasbench::latency
