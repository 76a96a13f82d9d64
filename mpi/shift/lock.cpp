// Particle shift with a lock on each queue: "CAF-lock" in Preissl et al., section 3.3. At each full
// chunk a rank tries the target's lock and scans on if it is taken; it waits only with a full outbox.
//
// Arrival:  a rank completes its puts and then raises a flag at every peer; see queues.hpp.
// Reuse:    an outbox is refilled once its put is complete; the queues alternate.
// Progress: taking a lock may need its target to enter the library, which the scan's calls to
//           progress() ensure.

#include <mpi.h>

#include "common/clock.hpp"
#include "common/shift/shift.hpp"
#include "mpi/shift/queues.hpp"

namespace pgasbench::shift {

class Lock final : public Variant {
 public:
  explicit Lock(Shift& shift)
      : Variant(shift),
        shift_(shift),
        outboxes_(shift.peers, shift.chunk() * shift.request.count("chunks")),
        queues_(shift),
        lock_(1) {}

  void shift() override {
    shift_.scan(outboxes_, [this](Box& outbox) { send(outbox, outbox.count == outbox.room); });
    for (Box& outbox : outboxes_)
      if (outbox.count > 0) send(outbox, true);
    queues_.receive();
  }

 private:
  static constexpr uint64_t kFree = 0;
  static constexpr uint64_t kTaken = 1;

  // MPI has no try-lock, so the lock is a word at the target, taken by swapping. Compare-and-swap would
  // do as well, but crashes Open MPI 4.1 on shared memory.
  bool try_lock(int target) {
    uint64_t was = 0;
    MPI_Fetch_and_op(&kTaken, &was, MPI_UINT64_T, target, 0, MPI_REPLACE, lock_);
    MPI_Win_flush(target, lock_);
    return was == kFree;
  }

  void send(Box& outbox, bool must) {
    phase(Phase::sync);
    while (!try_lock(outbox.rank)) {
      if (!must) return;
      enter_library();  // the holder may be waiting for this rank
      idle();
    }
    phase(Phase::transfer);
    const uint64_t tail = read_word(queues_.tails, outbox.rank, queues_.tail());
    if (shift_.fits_queue(tail, outbox.count))
      MPI_Put(outbox.particles, outbox.bytes(), MPI_BYTE, outbox.rank, queues_.start() + tail, outbox.bytes(),
              MPI_BYTE, queues_.particles);
    write_word(queues_.tails, outbox.rank, queues_.tail(), tail + outbox.count);
    MPI_Win_flush(outbox.rank, queues_.particles);
    phase(Phase::sync);
    write_word(lock_, outbox.rank, 0, kFree);  // the new tail is in place for the next holder
    outbox.count = 0;
  }

  Shift& shift_;
  Boxes outboxes_;
  Queues queues_;
  Window<uint64_t> lock_;
};

const Register<Lock> lock_variant("lock");

}  // namespace pgasbench::shift
