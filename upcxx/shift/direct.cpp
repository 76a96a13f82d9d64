// Particle shift with no outbox: one fetch-add reserves room in the target's queue, and the leavers are
// packed straight into it. A target on another node gets them by one put. The project's own variant.
// The array goes section by section, so that arrivals find the holes still in the cache.
//
// Arrival:  a rank completes its stores and puts, and then raises a flag at every peer; see queues.hpp.
// Reuse:    the outbox for other nodes is refilled once its put is locally complete; the queues alternate.
// Progress: a fetch-add may need its target to enter the library, which the calls to progress() in
//           detecting and packing ensure.

#include <upcxx/upcxx.hpp>

#include "common/shift/shift.hpp"
#include "upcxx/shift/queues.hpp"

namespace pgasbench::shift {

class Direct final : public Variant {
 public:
  explicit Direct(Shift& shift)
      : Variant(shift), shift_(shift), outbox_(shift.queue_room, Use::transfers), queues_(shift) {}

  void shift() override {
    for (size_t section = 0; section < sections_; ++section) {
      shift_.detect(section, sections_);
      for (const Peer& peer : shift_.peers)
        if (shift_.leavers_for(peer) > 0) send(peer, shift_.leavers_for(peer));
      queues_.receive();
    }
  }

 private:
  void send(const Peer& peer, uint64_t count) {
    phase(Phase::sync);
    const uint64_t tail =
        queues_.tails->fetch_add(queues_.tail(peer.rank), count, std::memory_order_relaxed).wait();
    if (!shift_.fits_queue(tail, count)) return;
    const upcxx::global_ptr<Particle> room = queues_.start(peer.rank) + tail;
    if (room.is_local()) return shift_.pack_for(peer, room.local());
    shift_.pack_for(peer, outbox_.data());
    phase(Phase::transfer);
    upcxx::rput(outbox_.data(), room, count).wait();
  }

  Shift& shift_;
  const size_t sections_ = sections_for(shift_.request);
  Array<Particle> outbox_;
  Queues queues_;
};

const Register<Direct> direct_variant("direct");

}  // namespace pgasbench::shift
