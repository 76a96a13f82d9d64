// Particle shift by remote procedure calls, UPC++'s own idiom: each chunk travels as a view, and the
// target's handler appends it to a queue. The project's own variant.
//
// Arrival:  calls are not ordered, so every peer ends a step by telling me how many particles it sent.
//           I am done when all have told me and that many have come.
// Reuse:    a call copies its view before it returns. Two queues alternate; a peer comes back to one
//           only after my next closing call, by when I have emptied it.
// Progress: handlers run inside the scan's calls to progress(), and in the final wait.

#include <algorithm>
#include <array>
#include <upcxx/upcxx.hpp>
#include <utility>
#include <vector>

#include "common/clock.hpp"
#include "common/shift/shift.hpp"

namespace pgasbench::shift {

class Rpc final : public Variant {
 public:
  explicit Rpc(Shift& shift)
      : Variant(shift),
        shift_(shift),
        outboxes_(shift.peers, shift.chunk()),
        sent_(shift.peers.size()),
        queues_{Queue(shift.queue_room), Queue(shift.queue_room)},
        self_(this) {}

  void shift() override {
    shift_.scan(outboxes_, [this](Box& outbox) { send(outbox); });
    for (const Peer& peer : shift_.peers) {
      if (outboxes_[peer.slot].count > 0) send(outboxes_[peer.slot]);
      upcxx::rpc_ff(
          peer.rank,
          [](Self& self, uint64_t step, size_t count) {
            Queue& queue = (*self)->queues_[step % 2];
            queue.announced += count;
            ++queue.closed;
          },
          self_, step(), std::exchange(sent_[peer.slot], 0));
    }

    phase(Phase::sync);
    Queue& queue = queues_[step() % 2];
    while (queue.closed < shift_.peers.size() || queue.tail < queue.announced) {
      upcxx::progress();
      idle();
    }
    queue.closed = queue.announced = 0;
    shift_.accept_queue(queue.particles.data(), std::exchange(queue.tail, 0));
  }

 private:
  using Self = upcxx::dist_object<Rpc*>;

  struct Queue {
    explicit Queue(size_t room) : particles(room) {}

    Array<Particle> particles;
    size_t tail = 0;
    size_t announced = 0;
    size_t closed = 0;
  };

  void send(Box& outbox) {
    phase(Phase::transfer);
    upcxx::rpc_ff(
        outbox.rank,
        [](Self& self, uint64_t step, const upcxx::view<Particle>& chunk) {
          Queue& queue = (*self)->queues_[step % 2];
          if (queue.tail + chunk.size() <= queue.particles.size())
            std::copy(chunk.begin(), chunk.end(), queue.particles.data() + queue.tail);
          queue.tail += chunk.size();  // accept_queue reports a tail beyond the end
        },
        self_, step(), upcxx::make_view(outbox.particles, outbox.particles + outbox.count));
    sent_[&outbox - &outboxes_[0]] += std::exchange(outbox.count, 0);
  }

  Shift& shift_;
  Boxes outboxes_;
  std::vector<size_t> sent_;
  std::array<Queue, 2> queues_;
  Self self_;
};

const Register<Rpc> rpc_variant("rpc");

}  // namespace pgasbench::shift
