// Message rate with non-blocking puts: the CAF code of Shan et al., section IV-A.
//
// Arrival:  the partner completes its puts, and then sets my flag to the step number.
// Reuse:    puts alternate between two sets of slots. The partner comes back to a set only after my
//           next flag, which I raise once I have read it.
// Progress: both partners wait inside the library.

#include <mpi.h>

#include "common/rate/rate.hpp"
#include "mpi/flags.hpp"
#include "mpi/window.hpp"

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
      MPI_Put(rate_.outgoing[i], rate_.size, MPI_BYTE, partner.rank, rate_.incoming.offset(i), rate_.size,
              MPI_BYTE, slots_);
    MPI_Win_flush(partner.rank, slots_);
    phase(Phase::sync);
    MPI_Win_sync(slots_);  // my accesses to the other set are over before I release it
    arrived_.raise(partner, step());
    arrived_.wait_for(partner, step());
    MPI_Win_sync(slots_);  // and my loads see the partner's puts
  }

 private:
  Rate& rate_;
  Window<std::byte> slots_;
  Flags arrived_;
};

const Register<Put> put_variant("put");

}  // namespace pgasbench::rate
