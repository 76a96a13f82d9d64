// Particle shift by hops to the next-door ranks: "MPI-ms" in Preissl et al., section 3.1.
// The same hops along the shells are the radial shift of every MPI variant.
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
  explicit MultiStage(Shift& shift) : MultiStage(shift, shift.toroidal) {}

  MultiStage(Shift& shift, const Line& line)
      : Variant(shift),
        shift_(shift),
        line_(line),
        ring_(line.first_rank, line.me),
        outboxes_(line.next_door, shift.queue_room),
        inboxes_(line.next_door, shift.queue_room) {}

  void shift() override {
    post_receives();
    shift_.scan_next_door(line_, outboxes_);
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
    for (const Peer& side : line_.next_door)
      MPI_Irecv(inboxes_[side.slot].particles, inboxes_[side.slot].room_bytes(), MPI_BYTE, side.rank,
                side.slot, MPI_COMM_WORLD, &requests_[side.slot]);
  }

  void hop() {
    phase(Phase::transfer);
    for (const Peer& side : line_.next_door)
      MPI_Isend(outboxes_[side.slot].particles, outboxes_[side.slot].bytes(), MPI_BYTE, side.rank,
                side.my_slot, MPI_COMM_WORLD, &requests_[2 + side.slot]);
    MPI_Status statuses[4];
    MPI_Waitall(4, requests_, statuses);
    outboxes_.clear();
    for (const Peer& side : line_.next_door) {
      int bytes = 0;
      MPI_Get_count(&statuses[side.slot], MPI_BYTE, &bytes);
      shift_.accept_or_pass_on(line_, inboxes_[side.slot].particles, bytes / sizeof(Particle), outboxes_);
    }
  }

  bool any_in_transit() {
    phase(Phase::sync);
    int any = outboxes_[0].count + outboxes_[1].count > 0 ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, ring_);
    return any != 0;
  }

  Shift& shift_;
  const Line& line_;
  Group ring_;
  Boxes outboxes_;
  Boxes inboxes_;
  MPI_Request requests_[4] = {};  // two receives, then two sends
};

const Register<MultiStage> multi_stage_variant("multi-stage");
const RegisterRadial<MultiStage> radial_shift;

}  // namespace pgasbench::shift
