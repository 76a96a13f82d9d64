// Halo gather behind a global barrier: "UPC Naive" in Shan et al., section V-C.
//
// Arrival:  after the barrier every rank's faces are packed; then I complete my own gets.
// Reuse:    faces alternate between two buffers. I come back to one only after the next barrier,
//           which no reader enters before its gets are complete.
// Progress: on software transports a get needs its target to enter the library, which the calls to
//           progress() during the sums ensure.

#include <mpi.h>

#include "common/halo/register.hpp"
#include "mpi/window.hpp"

namespace pgasbench::halo {

template <class Site>
class WithBarrier final : public Variant {
 public:
  explicit WithBarrier(Exchange<Site>& halo) : Variant(halo), halo_(halo), faces_(halo.ghosts.size()) {}

  void start() override {
    halo_.pack(faces_.data());
    phase(Phase::sync);
    MPI_Win_sync(faces_);  // the faces must be visible before the barrier ends
    MPI_Barrier(MPI_COMM_WORLD);
    phase(Phase::transfer);
    for (const Neighbour& neighbour : halo_.neighbours())
      for (const Face& face : neighbour.incoming)
        MPI_Get(halo_.ghosts.data() + face.offset, face.bytes, MPI_BYTE, neighbour.rank, face.offset,
                face.bytes, MPI_BYTE, faces_);
  }

  void wait() override {
    phase(Phase::transfer);
    flush_gets(halo_.neighbours(), faces_);
  }

 private:
  Exchange<Site>& halo_;
  Window<Site> faces_;
};

const RegisterExchange<WithBarrier> barrier_variant("barrier");

}  // namespace pgasbench::halo
