// Latency of a put of one word.
//
// Arrival:  the origin waits until the put is complete at the target.
// Reuse:    each put is complete before the next begins.
// Progress: unless it is `busy`, the target waits inside the library for the batch to end.

#include <upcxx/upcxx.hpp>

#include "common/latency/latency.hpp"
#include "upcxx/latency/word.hpp"

namespace pgasbench::latency {

class Put final : public OnWord {
 public:
  using OnWord::OnWord;

  uint64_t operate() override {
    if (!latency_.is_origin) return 0;
    const uint64_t value = latency_.token();
    upcxx::rput(value, word_.at(latency_.target)).wait();
    return 0;
  }
};

const Register<Put> put_variant("put");

}  // namespace pgasbench::latency
