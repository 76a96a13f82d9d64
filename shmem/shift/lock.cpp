// Particle shift with a lock on each queue: "CAF-lock" in Preissl et al., section 3.3. At each full
// chunk a rank tries the target's lock and scans on if it is taken; it waits only with a full outbox.
//
// Arrival:  a rank completes its puts and then raises a flag at every peer; see queues.hpp.
// Reuse:    an outbox is refilled once its put is complete; the queues alternate.
// Progress: taking a lock may need its target to enter the library, which the scan's calls to
//           progress() ensure.

#include <shmem.h>

#include "common/shift/shift.hpp"
#include "shmem/locks.hpp"
#include "shmem/shift/queues.hpp"

namespace pgasbench::shift {

class Lock final : public Variant {
 public:
  explicit Lock(Shift& shift)
      : Variant(shift),
        shift_(shift),
        outboxes_(shift.peers, shift.chunk() * shift.request.count("chunks")),
        queues_(shift) {}

  void shift() override {
    shift_.scan(outboxes_, [this](Box& outbox) { send(outbox, outbox.count == outbox.room); });
    for (Box& outbox : outboxes_)
      if (outbox.count > 0) send(outbox, true);
    shmem_quiet();  // even with nothing sent, the flags of the step before must have landed
    queues_.receive();
  }

 private:
  void send(Box& outbox, bool must) {
    phase(Phase::sync);
    if (!locks_.try_lock(outbox.rank)) {
      if (!must) return;
      locks_.lock(outbox.rank);
    }
    phase(Phase::transfer);
    const uint64_t tail = shmem_ulong_atomic_fetch(queues_.tail(), outbox.rank);
    if (shift_.fits_queue(tail, outbox.count))
      shmem_putmem_nbi(queues_.start() + tail, outbox.particles, outbox.bytes(), outbox.rank);
    shmem_ulong_atomic_set(queues_.tail(), tail + outbox.count, outbox.rank);
    shmem_quiet();
    phase(Phase::sync);
    locks_.unlock(outbox.rank);  // the new tail is in place for the next holder
    outbox.count = 0;
  }

  Shift& shift_;
  Boxes outboxes_;
  Queues queues_;
  Locks locks_;
};

const Register<Lock> lock_variant("lock");

}  // namespace pgasbench::shift
