// Particle shift in stages with no send buffer: the array is sorted so that the leavers lie at its end,
// and they are put from there. The second negative result of Preissl et al., section 3.5.
//
// Arrival:  a fence puts each side's particles and their count before its flag. A reduction built from
//           flags tells whether any particle needs another hop.
// Reuse:    blocking puts free the end of the array for the arrivals; the inboxes alternate, see hops.hpp.
// Progress: all PEs wait inside the library.

#include <shmem.h>

#include <array>
#include <vector>

#include "common/shift/shift.hpp"
#include "shmem/shift/hops.hpp"

namespace pgasbench::shift {

class Sorted final : public Variant {
 public:
  explicit Sorted(Shift& shift)
      : Variant(shift),
        shift_(shift),
        hops_(shift.toroidal),
        inboxes_(shift.request.word("layout"), Hops::kInboxes * shift.queue_room),
        memory_(inboxes_.memory.size()) {
    inboxes_.memory.keep_in(memory_.data());
  }

  void shift() override {
    std::array<Shift::Sorted, 2> leavers = shift_.sort_out_leavers(0);
    do {
      const size_t settled = shift_.count();
      hop(leavers);
      leavers = shift_.sort_out_leavers(settled);
      phase(Phase::sync);
    } while (hops_.group.any(leavers[0].count + leavers[1].count > 0));
  }

 private:
  size_t inbox(int slot) const { return hops_.inbox(slot) * shift_.queue_room; }

  void hop(const std::array<Shift::Sorted, 2>& leavers) {
    hops_.next();
    phase(Phase::transfer);
    for (const Peer& side : hops_.line.next_door) {
      const auto [first, all] = leavers[side.slot];
      const size_t count = shift_.fits_queue(0, all) ? all : 0;
      shift_.particles.list_pieces(first, count, inboxes_.layout, inbox(side.my_slot), pieces_);
      for (const Piece& piece : pieces_)
        shmem_double_put(memory_ + piece.offset, piece.from, piece.doubles, side.rank);
      hops_.announce(side, count);
    }
    for (const Peer& side : hops_.line.next_door) {
      phase(Phase::sync);
      shift_.append(inboxes_, inbox(side.slot), hops_.wait_for(side));
    }
  }

  Shift& shift_;
  Hops hops_;
  Particles inboxes_;
  Symmetric<double> memory_;
  std::vector<Piece> pieces_;
};

const Register<Sorted> sorted_variant("sorted");

}  // namespace pgasbench::shift
