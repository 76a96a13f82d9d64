// Random updates, gathered in a buffer for each target, which is put there and applied by its owner. The
// project's own variant.
//
// Arrival:  in each round, every rank completes its puts before a barrier.
// Reuse:    two sets of inboxes alternate. A sender comes back to one only after the next barrier, which I
//           enter once I have applied it.
// Progress: a round's puts are served while their targets wait in its barrier.

#include <mpi.h>

#include "common/updates/updates.hpp"
#include "mpi/window.hpp"

namespace pgasbench::updates {

class Aggregated final : public Variant {
 public:
  explicit Aggregated(Updates& updates)
      : Variant(updates),
        updates_(updates),
        outboxes_(updates.job.ranks, updates.buffer),
        inboxes_(2 * outboxes_.size()) {}

  void update() override {
    for (bool more = true; more;) {
      updates_.start_round(outboxes_);
      const size_t set = updates_.round_parity() * outboxes_.size();
      const size_t my_inbox = set + outboxes_.offset_of(rank());
      phase(Phase::transfer);
      for (const Peer& peer : updates_.peers) {
        const int words = static_cast<int>(outboxes_.message_size(peer.rank));
        MPI_Put(outboxes_.message_for(peer.rank), words, MPI_UINT64_T, peer.rank, my_inbox, words,
                MPI_UINT64_T, inboxes_);
      }
      flush_puts(updates_.peers, inboxes_);
      phase(Phase::sync);
      MPI_Barrier(MPI_COMM_WORLD);
      MPI_Win_sync(inboxes_);  // my loads see the others' puts
      more = updates_.finish_round(outboxes_, inboxes_.data() + set);
    }
  }

 private:
  Updates& updates_;
  Boxes outboxes_;
  Window<uint64_t> inboxes_;
};

const Register<Aggregated> aggregated_variant("aggregated");

}  // namespace pgasbench::updates
