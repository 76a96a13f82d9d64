// Random updates by one remote atomic add each. The project's own variant.
//
// Arrival:  every rank completes its adds before the closing barrier.
// Reuse:    the opening barrier keeps this step's adds from a table that its owner still reads.
// Progress: on software transports an add needs its target to enter the library, which draw() ensures.

#include <mpi.h>

#include "common/updates/updates.hpp"
#include "mpi/words.hpp"

namespace pgasbench::updates {

class Atomic final : public Variant {
 public:
  explicit Atomic(Updates& updates) : Variant(updates), updates_(updates), table_(updates.table.size()) {
    updates.table.keep_in(table_.data());
    targets_.push_back({rank(), 0, 0});
  }

  void update() override {
    phase(Phase::sync);
    MPI_Barrier(MPI_COMM_WORLD);
    while (updates_.draw()) {
      phase(Phase::transfer);
      for (const Place& place : updates_.drawn)
        MPI_Accumulate(&one_, 1, MPI_UINT64_T, place.rank, place.word, 1, MPI_UINT64_T, MPI_SUM, table_);
      flush_puts(targets_, table_);  // here and not once at the end, or the library's queue would grow
    }
    phase(Phase::sync);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(table_);  // my loads see the others' adds
  }

 private:
  const uint64_t one_ = 1;
  Updates& updates_;
  Words table_;
  std::vector<Peer> targets_ = updates_.peers;
};

const Register<Atomic> atomic_variant("atomic");

}  // namespace pgasbench::updates
