// Particle shift by hops to the next-door ranks: "MPI-ms" in Preissl et al., section 3.1.
//
// Arrival:  a receive completes when its particles are here, and its status gives their number. A
//           reduction over the ring tells whether any particle needs another hop.
// Reuse:    each hop completes its sends before the outboxes are filled again.
// Progress: all ranks wait inside MPI.

#include <mpi.h>

#include "common/shift/shift.hpp"
#include "mpi/group.hpp"

namespace pgasbench::shift {

class MultiStage final : public Variant {
 public:
  explicit MultiStage(Shift& shift)
      : Variant(shift),
        shift_(shift),
        ring_(shift.ring.ring_of(rank()), rank()),
        outboxes_(shift.next_door, shift.queue_room),
        inboxes_(shift.next_door, shift.queue_room) {}

  void shift() override {
    post_receives();
    shift_.scan_next_door(outboxes_);
    hop();  // some particle always moves, so the first hop needs no reduction
    while (any_in_transit()) {
      post_receives();
      hop();
    }
  }

 private:
  // On a ring of one or two both neighbours are the same rank, so the tag gives the direction.
  void post_receives() {
    phase(Phase::transfer);
    for (const Peer& side : shift_.next_door)
      MPI_Irecv(inboxes_[side.slot].particles, inboxes_[side.slot].room_bytes(), MPI_BYTE, side.rank,
                side.slot, MPI_COMM_WORLD, &requests_[side.slot]);
  }

  void hop() {
    phase(Phase::transfer);
    for (const Peer& side : shift_.next_door)
      MPI_Isend(outboxes_[side.slot].particles, outboxes_[side.slot].bytes(), MPI_BYTE, side.rank,
                side.my_slot, MPI_COMM_WORLD, &requests_[2 + side.slot]);
    MPI_Status statuses[4];
    MPI_Waitall(4, requests_, statuses);
    outboxes_.clear();
    for (const Peer& side : shift_.next_door) {
      int bytes = 0;
      MPI_Get_count(&statuses[side.slot], MPI_BYTE, &bytes);
      shift_.accept_or_pass_on(inboxes_[side.slot].particles, bytes / sizeof(Particle), outboxes_);
    }
  }

  bool any_in_transit() {
    phase(Phase::sync);
    int any = outboxes_[0].count + outboxes_[1].count > 0 ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, ring_);
    return any != 0;
  }

  Shift& shift_;
  Group ring_;
  Boxes outboxes_;
  Boxes inboxes_;
  MPI_Request requests_[4] = {};  // two receives, then two sends
};

const Register<MultiStage> multi_stage_variant("multi-stage");

}  // namespace pgasbench::shift
