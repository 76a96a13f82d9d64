// The radial shift of every UPC++ variant: hops to the next-door shells, ended by a reduction, as in
// GTC-P (Tang et al., section III).
//
// Arrival:  a rank completes its puts of particles and counts, and then raises a flag on each side.
// Reuse:    the reduction after a hop ends only when every member has emptied its inboxes.
// Progress: all ranks wait inside the library.

#include <upcxx/upcxx.hpp>

#include "common/shift/shift.hpp"
#include "upcxx/flags.hpp"
#include "upcxx/group.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::shift {

class Radial final : public Variant {
 public:
  Radial(Shift& shift, const Line& line)
      : Variant(shift),
        shift_(shift),
        line_(line),
        shells_(line.first_rank, line.me),
        outboxes_(line.next_door, shift.queue_room),
        inboxes_(2 * shift.queue_room, line.next_door),
        counts_(2, line.next_door),
        arrived_(line.next_door) {}

  void shift() override {
    shift_.scan_next_door(line_, outboxes_);
    do {
      hop();
      phase(Phase::sync);
    } while (upcxx::reduce_all(outboxes_[0].count + outboxes_[1].count, upcxx::op_fast_max, shells_).wait() >
             0);
  }

 private:
  void hop() {
    phase(Phase::transfer);
    upcxx::promise<> puts;
    for (const Peer& side : line_.next_door) {
      const Box& outbox = outboxes_[side.slot];
      upcxx::rput(outbox.particles, inboxes_.at(side.rank) + side.my_slot * shift_.queue_room, outbox.count,
                  upcxx::operation_cx::as_promise(puts));
      upcxx::rput(outbox.count, counts_.at(side.rank) + side.my_slot, upcxx::operation_cx::as_promise(puts));
    }
    puts.finalize().wait();
    outboxes_.clear();
    arrived_.raise_all(line_.next_door, ++hop_);
    for (const Peer& side : line_.next_door) {
      phase(Phase::sync);
      arrived_.wait_for(side, hop_);
      shift_.accept_or_pass_on(line_, inboxes_.data() + side.slot * shift_.queue_room,
                               counts_.data()[side.slot], outboxes_);
    }
  }

  Shift& shift_;
  const Line& line_;
  Group shells_;
  Boxes outboxes_;
  Shared<Particle> inboxes_;
  Shared<size_t> counts_;
  Flags arrived_;
  uint64_t hop_ = 0;
};

const RegisterRadial<Radial> radial_shift;

}  // namespace pgasbench::shift
