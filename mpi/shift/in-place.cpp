// Particle shift with no queue: fetch-add reserves room behind the target's own particles, and puts go
// straight into its array. GTC-P's one-sided shift, in Tang et al., section III-D.
//
// Arrival:  a rank completes its puts and then raises a "done" flag at every peer. The owner reads its
//           tail after all of those.
// Reuse:    the owner sets its tail to its count and raises a "ready" flag; nobody reserves before
//           that, and the owner scans only below the count.
// Progress: a fetch-add may need its target to enter the library, which the scan's calls to progress()
//           ensure.

#include <mpi.h>

#include "common/shift/shift.hpp"
#include "mpi/flags.hpp"
#include "mpi/window.hpp"
#include "mpi/words.hpp"

namespace pgasbench::shift {

class InPlace final : public Variant {
 public:
  explicit InPlace(Shift& shift)
      : Variant(shift),
        shift_(shift),
        outboxes_(shift.peers, shift.chunk()),
        array_(shift.particles.memory.size()),
        tail_(1),
        ready_(shift.peers.size()),
        done_(shift.peers.size()) {
    shift.particles.memory.keep_in(array_.data());
  }

  void shift() override {
    phase(Phase::sync);
    write_word(tail_, rank(), 0, shift_.count());
    array_.sync();
    meet(ready_);
    shift_.scan(outboxes_, [this](Box& outbox) { send(outbox); });
    for (Box& outbox : outboxes_)
      if (outbox.count > 0) send(outbox);
    phase(Phase::transfer);
    flush_puts(shift_.peers, array_);
    phase(Phase::sync);
    meet(done_);
    array_.sync();
    shift_.accept_in_place(read_word(tail_, rank(), 0));
  }

 private:
  void meet(Flags& flags) {
    flags.raise_all(shift_.peers, step());
    for (const Peer& peer : shift_.peers) flags.wait_for(peer, step());
  }

  void send(Box& outbox) {
    phase(Phase::sync);
    const uint64_t count = outbox.count;
    uint64_t tail = 0;
    MPI_Fetch_and_op(&count, &tail, MPI_UINT64_T, outbox.rank, 0, MPI_SUM, tail_);
    MPI_Win_flush(outbox.rank, tail_);
    phase(Phase::transfer);
    for (const Piece& piece : shift_.pieces_for(outbox, tail))
      MPI_Put(piece.from, piece.bytes(), MPI_BYTE, outbox.rank, piece.offset, piece.bytes(), MPI_BYTE,
              array_);
    MPI_Win_flush_local(outbox.rank, array_);
    outbox.count = 0;
  }

  Shift& shift_;
  Boxes outboxes_;
  Window<double> array_;
  Words tail_;
  Flags ready_;
  Flags done_;
};

const Register<InPlace> in_place_variant("in-place");

}  // namespace pgasbench::shift
