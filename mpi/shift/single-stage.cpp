// Particle shift with one message per destination: "MPI-ss" in Preissl et al., section 3.2.
//
// Arrival:  a receive completes when its particles are here, and its status gives their number. Every
//           peer sends in every step, even with nothing to send.
// Reuse:    a send completes when its outbox is free, and nothing lands before its receive is posted.
// Progress: all ranks wait inside MPI, and filling holes calls progress().

#include <mpi.h>

#include <vector>

#include "common/shift/shift.hpp"

namespace pgasbench::shift {

class SingleStage final : public Variant {
 public:
  explicit SingleStage(Shift& shift)
      : Variant(shift),
        shift_(shift),
        peers_(static_cast<int>(shift.peers.size())),
        outboxes_(shift.peers, shift.queue_room),
        inboxes_(shift.peers, shift.queue_room),
        receives_(peers_),
        sends_(peers_) {}

  void shift() override {
    phase(Phase::transfer);
    for (int p = 0; p < peers_; ++p)
      MPI_Irecv(inboxes_[p].particles, inboxes_[p].room_bytes(), MPI_BYTE, inboxes_[p].rank, 0,
                MPI_COMM_WORLD, &receives_[p]);
    shift_.scan(outboxes_);
    phase(Phase::transfer);
    for (int p = 0; p < peers_; ++p)
      MPI_Isend(outboxes_[p].particles, outboxes_[p].bytes(), MPI_BYTE, outboxes_[p].rank, 0, MPI_COMM_WORLD,
                &sends_[p]);

    for (int left = peers_; left > 0; --left) {
      int p = 0;
      int bytes = 0;
      MPI_Status status;
      MPI_Waitany(peers_, receives_.data(), &p, &status);
      MPI_Get_count(&status, MPI_BYTE, &bytes);
      shift_.accept(inboxes_[p].particles, bytes / sizeof(Particle));
      phase(Phase::transfer);
    }
    MPI_Waitall(peers_, sends_.data(), MPI_STATUSES_IGNORE);
  }

 private:
  Shift& shift_;
  const int peers_;
  Boxes outboxes_;
  Boxes inboxes_;
  std::vector<MPI_Request> receives_;
  std::vector<MPI_Request> sends_;
};

const Register<SingleStage> single_stage_variant("single-stage");

}  // namespace pgasbench::shift
