// Particle shift with no outbox: one fetch-add reserves room in the target's queue, and the leavers are
// packed straight into it. A target on another node gets them by one put. The project's own variant.
// The array goes section by section, so that arrivals find the holes still in the cache.
//
// Arrival:  a rank completes its stores and puts, and then raises a flag at every peer; see queues.hpp.
// Reuse:    the outbox for other nodes is refilled once its put is locally complete; the queues alternate.
// Progress: a fetch-add may need its target to enter the library, which the calls to progress() in
//           detecting and packing ensure.

#include <mpi.h>

#include "common/shift/shift.hpp"
#include "mpi/shared_window.hpp"
#include "mpi/shift/queues.hpp"

namespace pgasbench::shift {

class Direct final : public Variant {
 public:
  explicit Direct(Shift& shift) : Variant(shift), shift_(shift), outbox_(shift.queue_room), queues_(shift) {}

  void shift() override {
    for (size_t section = 0; section < sections_; ++section) {
      shift_.detect(section, sections_);
      for (const Peer& peer : shift_.peers)
        if (shift_.leavers_for(peer) > 0) send(peer, shift_.leavers_for(peer));
      phase(Phase::transfer);
      flush_puts(shift_.peers, queues_.particles);
      queues_.receive();
    }
  }

 private:
  void send(const Peer& peer, uint64_t count) {
    phase(Phase::sync);
    uint64_t tail = 0;
    MPI_Fetch_and_op(&count, &tail, MPI_UINT64_T, peer.rank, queues_.tail(), MPI_SUM, queues_.tails);
    MPI_Win_flush(peer.rank, queues_.tails);
    if (!shift_.fits_queue(tail, count)) return;
    if (Particle* queues = queues_.particles.near(peer.rank))
      return shift_.pack_for(peer, queues + queues_.start() + tail);
    shift_.pack_for(peer, outbox_.data());
    phase(Phase::transfer);
    const auto bytes = static_cast<int>(count * sizeof(Particle));
    MPI_Put(outbox_.data(), bytes, MPI_BYTE, peer.rank, queues_.start() + tail, bytes, MPI_BYTE,
            queues_.particles);
    MPI_Win_flush_local(peer.rank, queues_.particles);
  }

  Shift& shift_;
  const size_t sections_ = sections_for(shift_.request);
  Array<Particle> outbox_;
  Queues<SharedWindow> queues_;
};

const Register<Direct> direct_variant("direct");

}  // namespace pgasbench::shift
