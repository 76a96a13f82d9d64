// Particle shift with no queue: fetch-add reserves room behind the target's own particles, and puts go
// straight into its array. GTC-P's one-sided shift, in Tang et al., section III-D.
//
// Arrival:  a rank completes its puts and then raises a "done" flag at every peer. The owner reads its
//           tail after all of those.
// Reuse:    the owner sets its tail to its count and raises a "ready" flag; nobody reserves before
//           that, and the owner scans only below the count.
// Progress: a fetch-add may need its target to enter the library, which the scan's calls to progress()
//           ensure.

#include <shmem.h>

#include "common/shift/shift.hpp"
#include "shmem/flags.hpp"
#include "shmem/symmetric.hpp"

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
    shmem_ulong_atomic_set(tail_.data(), shift_.count(), rank());
    shmem_quiet();
    meet(ready_);
    shift_.scan(outboxes_, [this](Box& outbox) { send(outbox); });
    for (Box& outbox : outboxes_)
      if (outbox.count > 0) send(outbox);
    phase(Phase::transfer);
    shmem_quiet();
    phase(Phase::sync);
    meet(done_);
    shift_.accept_in_place(shmem_ulong_atomic_fetch(tail_.data(), rank()));
  }

 private:
  void meet(Flags& flags) {
    flags.raise_all(shift_.peers, step());
    for (const Peer& peer : shift_.peers) flags.wait_for(peer, step());
  }

  void send(Box& outbox) {
    phase(Phase::sync);
    const uint64_t tail = shmem_ulong_atomic_fetch_add(tail_.data(), outbox.count, outbox.rank);
    phase(Phase::transfer);
    for (const Piece& piece : shift_.pieces_for(outbox, tail))
      shmem_double_put(array_ + piece.offset, piece.from, piece.doubles, outbox.rank);
    outbox.count = 0;
  }

  Shift& shift_;
  Boxes outboxes_;
  Symmetric<double> array_;
  Symmetric<uint64_t> tail_;
  Flags ready_;
  Flags done_;
};

const Register<InPlace> in_place_variant("in-place");

}  // namespace pgasbench::shift
