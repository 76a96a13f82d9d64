// Particle shift with no queue: fetch-add reserves room behind the target's own particles, and puts go
// straight into its array. GTC-P's one-sided shift, in Tang et al., section III-D.
//
// Arrival:  a rank completes its puts and then raises a "done" flag at every peer. The owner reads its
//           tail after all of those.
// Reuse:    the owner sets its tail to its count and raises a "ready" flag; nobody reserves before
//           that, and the owner scans only below the count.
// Progress: a fetch-add may need its target to enter the library, which the scan's calls to progress()
//           ensure.

#include <upcxx/upcxx.hpp>
#include <utility>

#include "common/shift/shift.hpp"
#include "upcxx/atomics.hpp"
#include "upcxx/flags.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::shift {

class InPlace final : public Variant {
 public:
  explicit InPlace(Shift& shift)
      : Variant(shift),
        shift_(shift),
        outboxes_(shift.peers, shift.chunk()),
        array_(shift.particles.memory.size(), shift.peers),
        tail_(1, shift.peers, {upcxx::atomic_op::load, upcxx::atomic_op::store, upcxx::atomic_op::fetch_add}),
        ready_(shift.peers),
        done_(shift.peers) {
    shift.particles.memory.keep_in(array_.data());
  }

  void shift() override {
    phase(Phase::sync);
    tail_->store(tail_.at(rank(), 0), shift_.count(), std::memory_order_relaxed).wait();
    meet(ready_);
    shift_.scan(outboxes_, [this](Box& outbox) { send(outbox); });
    for (Box& outbox : outboxes_)
      if (outbox.count > 0) send(outbox);
    phase(Phase::transfer);
    std::exchange(puts_, {}).finalize().wait();
    phase(Phase::sync);
    meet(done_);
    shift_.accept_in_place(tail_->load(tail_.at(rank(), 0), std::memory_order_relaxed).wait());
  }

 private:
  void meet(Flags& flags) {
    flags.raise_all(shift_.peers, step());
    for (const Peer& peer : shift_.peers) flags.wait_for(peer, step());
  }

  void send(Box& outbox) {
    phase(Phase::sync);
    const uint64_t tail =
        tail_->fetch_add(tail_.at(outbox.rank, 0), outbox.count, std::memory_order_relaxed).wait();
    phase(Phase::transfer);
    for (const Piece& piece : shift_.pieces_for(outbox, tail))
      upcxx::rput(piece.from, array_.at(outbox.rank) + piece.offset, piece.doubles,
                  upcxx::source_cx::as_future() | upcxx::operation_cx::as_promise(puts_))
          .wait();
    outbox.count = 0;
  }

  Shift& shift_;
  Boxes outboxes_;
  Shared<double> array_;
  Atomics tail_;
  Flags ready_;
  Flags done_;
  upcxx::promise<> puts_;
};

const Register<InPlace> in_place_variant("in-place");

}  // namespace pgasbench::shift
