// Random updates by one remote atomic add each. The project's own variant.
//
// Arrival:  every rank completes its adds before the closing barrier.
// Reuse:    the opening barrier keeps this step's adds from a table that its owner still reads.
// Progress: on software transports an add needs its target to enter the library, which draw() ensures.

#include <atomic>
#include <upcxx/upcxx.hpp>

#include "common/updates/updates.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::updates {

class Atomic final : public Variant {
 public:
  explicit Atomic(Updates& updates)
      : Variant(updates),
        updates_(updates),
        domain_({upcxx::atomic_op::add, upcxx::atomic_op::load}),
        table_(updates.table.size(), updates.peers) {
    updates.table.keep_in(table_.data());
  }

  ~Atomic() override { domain_.destroy(); }

  void update() override {
    phase(Phase::sync);
    upcxx::barrier();
    while (updates_.draw()) {
      phase(Phase::transfer);
      upcxx::promise<> adds;
      for (const Place& place : updates_.drawn)
        domain_.add(table_.at(place.rank) + place.word, 1, std::memory_order_relaxed,
                    upcxx::operation_cx::as_promise(adds));
      adds.finalize().wait();  // here and not once at the end, or the library's queue would grow
    }
    phase(Phase::sync);
    upcxx::barrier();
  }

  // A word that the domain has touched is read through it, by its owner too.
  uint64_t read(const uint64_t* /*table*/, size_t word) override {
    return domain_.load(table_.at(rank()) + word, std::memory_order_relaxed).wait();
  }

 private:
  Updates& updates_;
  upcxx::atomic_domain<uint64_t> domain_;
  Shared<uint64_t> table_;
};

const Register<Atomic> atomic_variant("atomic");

}  // namespace pgasbench::updates
