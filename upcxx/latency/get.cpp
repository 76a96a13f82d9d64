// Latency of a get of one word.
//
// Arrival:  the origin waits for the word.
// Reuse:    the target writes its word only between the checker's barriers.
// Progress: unless it is `busy`, the target waits inside the library for the batch to end.

#include <upcxx/upcxx.hpp>

#include "common/latency/latency.hpp"
#include "upcxx/latency/word.hpp"

namespace pgasbench::latency {

class Get final : public OnWord {
 public:
  using OnWord::OnWord;

  uint64_t operate() override {
    if (!latency_.is_origin) return 0;
    return upcxx::rget(word_.at(latency_.target)).wait();
  }
};

const Register<Get> get_variant("get");

}  // namespace pgasbench::latency
