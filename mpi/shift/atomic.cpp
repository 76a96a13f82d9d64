// Particle shift with fetch-add: "CAF-atom" in Preissl et al., section 3.4. At each full chunk a
// fetch-add on the tail reserves room in the target's queue, and a put fills it.
//
// Arrival:  a rank completes its puts and then raises a flag at every peer; see queues.hpp.
// Reuse:    a buffer is refilled once its put is locally complete, which with two buffers is a chunk
//           later. The queues alternate.
// Progress: a fetch-add may need its target to enter the library, which the scan's calls to
//           progress() ensure.

#include <mpi.h>

#include <utility>

#include "common/shift/shift.hpp"
#include "mpi/shift/queues.hpp"

namespace pgasbench::shift {

class Atomic final : public Variant {
 public:
  explicit Atomic(Shift& shift)
      : Variant(shift),
        shift_(shift),
        outboxes_(shift.peers, shift.chunk(), shift.request.count("buffers")),
        queues_(shift) {}

  void shift() override {
    shift_.scan(outboxes_, [this](Box& outbox) { send(outbox); });
    for (Box& outbox : outboxes_)
      if (outbox.count > 0) send(outbox);
    phase(Phase::transfer);
    flush_puts(shift_.peers, queues_.particles);
    queues_.receive();
  }

 private:
  void send(Box& outbox) {
    phase(Phase::sync);
    const uint64_t count = outbox.count;
    uint64_t tail = 0;
    MPI_Fetch_and_op(&count, &tail, MPI_UINT64_T, outbox.rank, queues_.tail(), MPI_SUM, queues_.tails);
    MPI_Win_flush(outbox.rank, queues_.tails);
    phase(Phase::transfer);
    if (shift_.fits_queue(tail, outbox.count)) put(outbox, tail);
    outbox.count = 0;
  }

  void put(Box& outbox, uint64_t tail) {
    if (outbox.spare != nullptr) MPI_Win_flush_local(outbox.rank, queues_.particles);  // frees the spare
    MPI_Put(outbox.particles, outbox.bytes(), MPI_BYTE, outbox.rank, queues_.start() + tail, outbox.bytes(),
            MPI_BYTE, queues_.particles);
    if (outbox.spare != nullptr) return std::swap(outbox.particles, outbox.spare);
    MPI_Win_flush_local(outbox.rank, queues_.particles);
  }

  Shift& shift_;
  Boxes outboxes_;
  Queues<> queues_;
};

const Register<Atomic> atomic_variant("atomic");

}  // namespace pgasbench::shift
