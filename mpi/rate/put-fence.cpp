// Message rate with puts between window fences: the MPI-2 style of Shan et al., Fig. 5.
//
// Arrival:  the fence completes every put of the epoch that it ends.
// Reuse:    puts alternate between two sets of slots, so one fence a step is enough: the partner
//           comes back to a set only after the next fence, which I enter once I have read it.
// Progress: both partners wait inside the fence.

#include <mpi.h>

#include "common/rate/rate.hpp"
#include "mpi/window.hpp"

namespace pgasbench::rate {

class PutFence final : public Variant {
 public:
  explicit PutFence(Rate& rate)
      : Variant(rate), rate_(rate), slots_(rate.incoming.two_sets(), Epochs::fences) {
    rate.incoming.alternate_in(slots_.data());
    MPI_Win_fence(MPI_MODE_NOPRECEDE, slots_);
  }

  ~PutFence() override { MPI_Win_fence(MPI_MODE_NOSUCCEED, slots_); }

  void exchange() override {
    phase(Phase::transfer);
    for (int i = 0; i < rate_.window; ++i)
      MPI_Put(rate_.outgoing[i], rate_.size, MPI_BYTE, rate_.partner.rank, rate_.incoming.offset(i),
              rate_.size, MPI_BYTE, slots_);
    phase(Phase::sync);
    MPI_Win_fence(0, slots_);
  }

 private:
  Rate& rate_;
  Window<std::byte> slots_;
};

const Register<PutFence> put_fence_variant("put-fence");

}  // namespace pgasbench::rate
