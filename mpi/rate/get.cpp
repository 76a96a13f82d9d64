// Message rate with non-blocking gets: the mirror image of the puts of Shan et al., section IV-A.
//
// Arrival:  the partner sets my flag to the step number once its messages are written; then I
//           complete my own gets.
// Reuse:    messages alternate between two sets of slots. I come back to a set only after the
//           partner's next flag, which it raises once its gets are complete.
// Progress: a partner that is done serves my gets from inside its wait for my next flag.

#include <mpi.h>

#include "common/rate/rate.hpp"
#include "mpi/flags.hpp"
#include "mpi/window.hpp"

namespace pgasbench::rate {

class Get final : public Variant {
 public:
  explicit Get(Rate& rate) : Variant(rate), rate_(rate), slots_(rate.outgoing.two_sets()), ready_(1) {
    rate.outgoing.alternate_in(slots_.data());
  }

  void exchange() override {
    const Peer& partner = rate_.partner;
    phase(Phase::sync);
    MPI_Win_sync(slots_);  // the messages must be visible before the flag is
    ready_.raise(partner, step());
    ready_.wait_for(partner, step());
    phase(Phase::transfer);
    for (int i = 0; i < rate_.window; ++i)
      MPI_Get(rate_.incoming[i], rate_.size, MPI_BYTE, partner.rank, rate_.outgoing.offset(i), rate_.size,
              MPI_BYTE, slots_);
    MPI_Win_flush_local(partner.rank, slots_);
  }

 private:
  Rate& rate_;
  Window<std::byte> slots_;
  Flags ready_;
};

const Register<Get> get_variant("get");

}  // namespace pgasbench::rate
