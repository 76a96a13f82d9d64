// Particle shift with fetch-add: "CAF-atom" in Preissl et al., section 3.4. At each full chunk a
// fetch-add on the tail reserves room in the target's queue, and a put fills it.
//
// Arrival:  a rank completes its puts and then raises a flag at every peer; see queues.hpp.
// Reuse:    a buffer is refilled once its put is locally complete, which with two buffers is a chunk
//           later. The queues alternate.
// Progress: a fetch-add may need its target to enter the library, which the scan's calls to
//           progress() ensure.

#include <upcxx/upcxx.hpp>
#include <utility>

#include "common/shift/shift.hpp"
#include "upcxx/shift/queues.hpp"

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
    std::exchange(puts_, {}).finalize().wait();
    queues_.receive();
  }

 private:
  void send(Box& outbox) {
    phase(Phase::sync);
    const uint64_t tail =
        queues_.tails->fetch_add(queues_.tail(outbox.rank), outbox.count, std::memory_order_relaxed).wait();
    phase(Phase::transfer);
    if (shift_.fits_queue(tail, outbox.count)) put(outbox, tail);
    outbox.count = 0;
  }

  void put(Box& outbox, uint64_t tail) {
    sent_.wait();  // frees the spare, if there is one
    sent_ = upcxx::rput(outbox.particles, queues_.start(outbox.rank) + tail, outbox.count,
                        upcxx::source_cx::as_future() | upcxx::operation_cx::as_promise(puts_));
    if (outbox.spare != nullptr) return std::swap(outbox.particles, outbox.spare);
    sent_.wait();
  }

  Shift& shift_;
  Boxes outboxes_;
  Queues queues_;
  upcxx::promise<> puts_;
  upcxx::future<> sent_ = upcxx::make_future();
};

const Register<Atomic> atomic_variant("atomic");

}  // namespace pgasbench::shift
