// Particle shift with a lock on each queue: "CAF-lock" in Preissl et al., section 3.3. At each full
// chunk a rank tries the target's lock and scans on if it is taken; it waits only with a full outbox.
//
// Arrival:  a rank completes its puts and then raises a flag at every peer; see queues.hpp.
// Reuse:    an outbox is refilled once its put is complete; the queues alternate.
// Progress: taking a lock may need its target to enter the library, which the scan's calls to
//           progress() ensure.

#include <upcxx/upcxx.hpp>

#include "common/clock.hpp"
#include "common/shift/shift.hpp"
#include "upcxx/shift/queues.hpp"

namespace pgasbench::shift {

class Lock final : public Variant {
 public:
  explicit Lock(Shift& shift)
      : Variant(shift),
        shift_(shift),
        outboxes_(shift.peers, shift.chunk() * shift.request.count("chunks")),
        queues_(shift),
        lock_(1, shift.peers, {upcxx::atomic_op::compare_exchange}) {}

  void shift() override {
    shift_.scan(outboxes_, [this](Box& outbox) { send(outbox, outbox.count == outbox.room); });
    for (Box& outbox : outboxes_)
      if (outbox.count > 0) send(outbox, true);
    queues_.receive();
  }

 private:
  static constexpr uint64_t kFree = 0;
  static constexpr uint64_t kTaken = 1;

  // UPC++ has no locks, so the lock is a word at the target.
  bool swap_lock(int target, uint64_t from, uint64_t to) {
    return lock_->compare_exchange(lock_.at(target, 0), from, to, std::memory_order_acq_rel).wait() == from;
  }

  void send(Box& outbox, bool must) {
    phase(Phase::sync);
    while (!swap_lock(outbox.rank, kFree, kTaken)) {
      if (!must) return;
      upcxx::progress();  // the holder may be waiting for this rank
      idle();
    }
    phase(Phase::transfer);
    const uint64_t tail = queues_.tails->load(queues_.tail(outbox.rank), std::memory_order_relaxed).wait();
    const auto moved =
        queues_.tails->store(queues_.tail(outbox.rank), tail + outbox.count, std::memory_order_relaxed);
    if (shift_.fits_queue(tail, outbox.count))
      upcxx::rput(outbox.particles, queues_.start(outbox.rank) + tail, outbox.count).wait();
    moved.wait();
    phase(Phase::sync);
    swap_lock(outbox.rank, kTaken, kFree);  // the new tail is in place for the next holder
    outbox.count = 0;
  }

  Shift& shift_;
  Boxes outboxes_;
  Queues queues_;
  Atomics lock_;
};

const Register<Lock> lock_variant("lock");

}  // namespace pgasbench::shift
