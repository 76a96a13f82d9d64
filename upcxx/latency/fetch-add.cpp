// Latency of an atomic fetch-add.
//
// Arrival:  the origin waits for the old value.
// Reuse:    nothing but fetch-add touches the word.
// Progress: unless it is `busy`, the target waits inside the library for the batch to end.

#include <upcxx/upcxx.hpp>

#include "common/latency/latency.hpp"
#include "upcxx/atomics.hpp"
#include "upcxx/latency/word.hpp"

namespace pgasbench::latency {

class FetchAdd final : public OnWord {
 public:
  explicit FetchAdd(Latency& latency)
      : OnWord(latency), counter_(1, std::array{latency.partner}, {upcxx::atomic_op::fetch_add}) {}

  uint64_t operate() override {
    if (!latency_.is_origin) return 0;
    return counter_->fetch_add(counter_.at(latency_.target, 0), 1, std::memory_order_relaxed).wait();
  }

 private:
  Atomics counter_;
};

const Register<FetchAdd> fetch_add_variant("fetch-add");

}  // namespace pgasbench::latency
