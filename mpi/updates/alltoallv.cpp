// Random updates, gathered in a buffer for each target and exchanged in rounds: first the sizes, then the
// buffers. The two-sided baseline, and the project's own.
//
// Arrival:  the collective returns when every buffer is here.
// Reuse:    by then the outboxes are free as well, and nothing lands before the call.
// Progress: all ranks wait inside the library.

#include <mpi.h>

#include <vector>

#include "common/updates/updates.hpp"

namespace pgasbench::updates {

class AllToAllV final : public Variant {
 public:
  explicit AllToAllV(Updates& updates)
      : Variant(updates),
        updates_(updates),
        outboxes_(updates.job.ranks, updates.buffer),
        inboxes_(outboxes_.size()),
        sent_(updates.job.ranks),
        received_(updates.job.ranks) {
    for (int other = 0; other < updates.job.ranks; ++other)
      offsets_.push_back(static_cast<int>(outboxes_.offset_of(other)));
  }

  void update() override {
    do {
      updates_.start_round(outboxes_);
      phase(Phase::sync);
      for (const Peer& peer : updates_.peers)
        sent_[peer.rank] = static_cast<int>(outboxes_.message_size(peer.rank));
      MPI_Alltoall(sent_.data(), 1, MPI_INT, received_.data(), 1, MPI_INT, MPI_COMM_WORLD);
      phase(Phase::transfer);
      MPI_Alltoallv(outboxes_.message_for(0), sent_.data(), offsets_.data(), MPI_UINT64_T, inboxes_.data(),
                    received_.data(), offsets_.data(), MPI_UINT64_T, MPI_COMM_WORLD);
    } while (updates_.finish_round(outboxes_, inboxes_.data()));
  }

 private:
  Updates& updates_;
  Boxes outboxes_;
  Array<uint64_t> inboxes_;
  std::vector<int> sent_, received_, offsets_;
};

const Register<AllToAllV> alltoallv_variant("alltoallv");

}  // namespace pgasbench::updates
