// Particle shift by hops to the next-door PEs, with puts in place of messages: the first negative result
// of Preissl et al., section 3.5. The same hops along the shells are the radial shift of every variant here.
//
// Arrival:  a fence puts each side's particles and their count before its flag. A reduction built from
//           flags tells whether any particle needs another hop.
// Reuse:    blocking puts free the outboxes; the inboxes alternate, see hops.hpp.
// Progress: all PEs wait inside the library.

#include <shmem.h>

#include "common/shift/shift.hpp"
#include "shmem/shift/hops.hpp"

namespace pgasbench::shift {

class Staged final : public Variant {
 public:
  explicit Staged(Shift& shift) : Staged(shift, shift.toroidal) {}

  Staged(Shift& shift, const Line& line)
      : Variant(shift),
        shift_(shift),
        hops_(line),
        outboxes_(line.next_door, shift.queue_room),
        inboxes_(Hops::kInboxes * shift.queue_room) {}

  void shift() override {
    shift_.scan_next_door(hops_.line, outboxes_);
    do {
      hop();
      phase(Phase::sync);
    } while (hops_.group.any(outboxes_[0].count + outboxes_[1].count > 0));
  }

 private:
  Particle* inbox(int slot) const { return inboxes_ + hops_.inbox(slot) * shift_.queue_room; }

  void hop() {
    hops_.next();
    phase(Phase::transfer);
    for (const Peer& side : hops_.line.next_door) {
      const Box& outbox = outboxes_[side.slot];
      shmem_putmem(inbox(side.my_slot), outbox.particles, outbox.bytes(), side.rank);
      hops_.announce(side, outbox.count);
    }
    outboxes_.clear();
    for (const Peer& side : hops_.line.next_door) {
      phase(Phase::sync);
      shift_.accept_or_pass_on(hops_.line, inbox(side.slot), hops_.wait_for(side), outboxes_);
    }
  }

  Shift& shift_;
  Hops hops_;
  Boxes outboxes_;
  Symmetric<Particle> inboxes_;
};

const Register<Staged> staged_variant("staged");
const RegisterRadial<Staged> radial_shift;

}  // namespace pgasbench::shift
