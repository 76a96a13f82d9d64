// Random updates by remote procedure calls, UPC++'s own idiom: a full buffer travels as a view, and the
// target's handler applies it. There are no rounds. The project's own variant.
//
// Arrival:  a call's future is ready once it has been applied, and I wait for mine before the closing
//           barrier.
// Reuse:    a call copies its view before it returns. The opening barrier keeps this step's calls from a
//           table that its owner still reads.
// Progress: handlers run inside fill()'s calls to progress(), and in every wait.

#include <upcxx/upcxx.hpp>

#include "common/updates/updates.hpp"

namespace pgasbench::updates {

class Rpc final : public Variant {
 public:
  explicit Rpc(Updates& updates)
      : Variant(updates), updates_(updates), outboxes_(updates.job.ranks, updates.buffer), owner_(&updates) {}

  void update() override {
    phase(Phase::sync);
    upcxx::barrier();
    for (int full = 0; (full = updates_.fill(outboxes_)) != Updates::kNoneFull;) send(full);
    for (const Peer& peer : updates_.peers) send(peer.rank);
    send(rank());
    phase(Phase::sync);
    applied_.wait();
    upcxx::barrier();
  }

 private:
  using Owner = upcxx::dist_object<Updates*>;
  static constexpr size_t kMostInFlight = 32;  // bounds the library's queues

  void send(int target) {
    const uint64_t* first = outboxes_.begin(target);
    const uint64_t* end = outboxes_.end(target);
    outboxes_.clear(target);
    if (target == rank()) {
      phase(Phase::unpack);
      updates_.apply(first, end - first);
    } else if (first != end) {
      phase(Phase::transfer);
      const auto apply = [](Owner& owner, const upcxx::view<uint64_t>& words) {
        (*owner)->apply(words.begin(), words.size());
      };
      applied_ = upcxx::when_all(applied_, upcxx::rpc(target, apply, owner_, upcxx::make_view(first, end)));
      if (++calls_ % kMostInFlight == 0) applied_.wait();
    }
  }

  Updates& updates_;
  Boxes outboxes_;
  Owner owner_;
  upcxx::future<> applied_ = upcxx::make_future();
  size_t calls_ = 0;
};

const Register<Rpc> rpc_variant("rpc");

}  // namespace pgasbench::updates
