// Random updates by one remote atomic add each. The project's own variant.
//
// Arrival:  every rank completes its adds before the closing barrier.
// Reuse:    the opening barrier keeps this step's adds from a table that its owner still reads.
// Progress: on software transports an add needs its target to enter the library, which draw() ensures.

#include <shmem.h>

#include "common/updates/updates.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench::updates {

class Atomic final : public Variant {
 public:
  explicit Atomic(Updates& updates) : Variant(updates), updates_(updates), table_(updates.table.size()) {
    updates.table.keep_in(table_.data());
  }

  void update() override {
    phase(Phase::sync);
    shmem_sync_all();
    while (updates_.draw()) {
      phase(Phase::transfer);
      for (const Place& place : updates_.drawn) shmem_ulong_atomic_add(table_ + place.word, 1, place.rank);
    }
    phase(Phase::sync);
    shmem_barrier_all();
  }

 private:
  Updates& updates_;
  Symmetric<uint64_t> table_;
};

const Register<Atomic> atomic_variant("atomic");

}  // namespace pgasbench::updates
