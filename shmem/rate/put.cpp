// Message rate with non-blocking puts: the CAF code of Shan et al., section IV-A.
//
// Arrival:  the partner completes its puts, and then sets my flag to the step number.
// Reuse:    puts alternate between two sets of slots. The partner comes back to a set only after my
//           next flag, which I raise once I have read it.
// Progress: both partners wait inside the library.

#include <shmem.h>

#include "common/rate/rate.hpp"
#include "shmem/flags.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench::rate {

class Put final : public Variant {
 public:
  explicit Put(Rate& rate) : Variant(rate), rate_(rate), slots_(rate.incoming.two_sets()), arrived_(1) {
    rate.incoming.alternate_in(slots_.data());
  }

  void exchange() override {
    const Peer& partner = rate_.partner;
    phase(Phase::transfer);
    for (int i = 0; i < rate_.window; ++i)
      shmem_putmem_nbi(rate_.incoming[i], rate_.outgoing[i], rate_.size, partner.rank);
    shmem_quiet();
    phase(Phase::sync);
    arrived_.raise(partner, step());
    arrived_.wait_for(partner, step());
  }

 private:
  Rate& rate_;
  Symmetric<std::byte> slots_;
  Flags arrived_;
};

const Register<Put> put_variant("put");

}  // namespace pgasbench::rate
