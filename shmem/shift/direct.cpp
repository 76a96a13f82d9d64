// Particle shift with no outbox: one fetch-add reserves room in the target's queue, and the leavers are
// packed straight into it. One beyond shmem_ptr gets them by one put. The project's own variant.
// The array goes section by section, so that arrivals find the holes still in the cache.
//
// Arrival:  a rank completes its stores and puts, and then raises a flag at every peer; see queues.hpp.
// Reuse:    the outbox for such targets is refilled once its put is locally complete; the queues alternate.
// Progress: a fetch-add may need its target to enter the library, which the calls to progress() in
//           detecting and packing ensure.

#include <shmem.h>

#include "common/shift/shift.hpp"
#include "shmem/shift/queues.hpp"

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
      shmem_quiet();
      queues_.receive();
    }
  }

 private:
  void send(const Peer& peer, uint64_t count) {
    phase(Phase::sync);
    const uint64_t tail = shmem_ulong_atomic_fetch_add(queues_.tail(), count, peer.rank);
    if (!shift_.fits_queue(tail, count)) return;
    if (Particle* queue = queues_.near(peer.rank)) return shift_.pack_for(peer, queue + tail);
    shift_.pack_for(peer, outbox_.data());
    phase(Phase::transfer);
    shmem_putmem(queues_.start() + tail, outbox_.data(), count * sizeof(Particle), peer.rank);
  }

  Shift& shift_;
  const size_t sections_ = sections_for(shift_.request);
  Array<Particle> outbox_;
  Queues queues_;
};

const Register<Direct> direct_variant("direct");

}  // namespace pgasbench::shift
