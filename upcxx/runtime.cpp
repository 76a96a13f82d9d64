// Starts and stops UPC++, and gives the driver its untimed collectives.

#include "common/runtime.hpp"

#include <algorithm>
#include <upcxx/upcxx.hpp>

#include "common/text.hpp"
#include "upcxx/shared.hpp"
#include "upcxx/sum.hpp"

namespace pgasbench {
namespace {

// Over a network, a transfer whose local end is in the shared heap needs neither a copy nor a registration.
const Segment kSharedHeap = {allocate_shared, [](void* memory) { upcxx::deallocate(memory); }};

class Upcxx final : public Runtime {
 public:
  Upcxx() {
    upcxx::init();
    if (upcxx::local_team().rank_n() < upcxx::rank_n()) registered_segment = &kSharedHeap;
  }
  ~Upcxx() override { upcxx::finalize(); }

  int rank() const override { return upcxx::rank_me(); }
  int ranks() const override { return upcxx::rank_n(); }
  std::string implementation() const override { return "Berkeley UPC++"; }

  std::string version() const override {
    return text(UPCXX_VERSION / 10000, ".", UPCXX_VERSION / 100 % 100, ".", UPCXX_VERSION % 100);
  }

  void barrier() override { upcxx::barrier(); }

  void all_reduce(uint64_t* words, size_t count, Reduce how) override {
    constexpr size_t kWordsAtOnce = 256;  // GASNet-EX's reductions limit their size
    for (size_t done = 0; done < count; done += kWordsAtOnce) {
      uint64_t* part = words + done;
      const size_t now = std::min(kWordsAtOnce, count - done);
      if (how == Reduce::sum) {
        upcxx::reduce_all(part, part, now, upcxx::op_fast_add).wait();
      } else {
        upcxx::reduce_all(part, part, now, upcxx::op_fast_max).wait();
      }
    }
  }

  std::unique_ptr<GlobalSum> global_sum(size_t count) override { return std::make_unique<AllReduce>(count); }

  void progress() override { upcxx::progress(); }
};

}  // namespace
}  // namespace pgasbench

int main(int argc, char** argv) {
  return pgasbench::drive(argc, argv, "upcxx", [] { return std::make_unique<pgasbench::Upcxx>(); });
}
