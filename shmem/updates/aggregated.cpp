// Random updates, gathered in a buffer for each target, which is put there and applied by its owner. The
// project's own variant.
//
// Arrival:  in each round, every rank completes its puts before a barrier.
// Reuse:    two sets of inboxes alternate. A sender comes back to one only after the next barrier, which I
//           enter once I have applied it.
// Progress: a round's puts are served while their targets wait in its barrier.

#include <shmem.h>

#include "common/updates/updates.hpp"
#include "shmem/symmetric.hpp"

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
      for (const Peer& peer : updates_.peers)
        shmem_put64_nbi(inboxes_ + my_inbox, outboxes_.message_for(peer.rank),
                        outboxes_.message_size(peer.rank), peer.rank);
      phase(Phase::sync);
      shmem_barrier_all();
      more = updates_.finish_round(outboxes_, inboxes_.data() + set);
    }
  }

 private:
  Updates& updates_;
  Boxes outboxes_;
  Symmetric<uint64_t> inboxes_;
};

const Register<Aggregated> aggregated_variant("aggregated");

}  // namespace pgasbench::updates
