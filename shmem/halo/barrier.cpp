// Halo gather behind a global barrier: "UPC Naive" in Shan et al., section V-C.
//
// Arrival:  after the barrier every rank's faces are packed; then I complete my own gets.
// Reuse:    faces alternate between two buffers. I come back to one only after the next barrier,
//           which no reader enters before its gets are complete.
// Progress: on software transports a get needs its target to enter the library, which the calls to
//           progress() during the sums ensure.

#include <shmem.h>

#include "common/halo/register.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench::halo {

template <class Site>
class WithBarrier final : public Variant {
 public:
  explicit WithBarrier(Exchange<Site>& halo) : Variant(halo), halo_(halo), faces_(halo.ghosts.size()) {}

  void start() override {
    halo_.pack(faces_.data());
    phase(Phase::sync);
    shmem_barrier_all();
    phase(Phase::transfer);
    for (const Neighbour& neighbour : halo_.neighbours())
      for (const Face& face : neighbour.incoming)
        shmem_getmem_nbi(halo_.ghosts.data() + face.offset, faces_ + face.offset, face.bytes, neighbour.rank);
  }

  void wait() override {
    phase(Phase::transfer);
    shmem_quiet();
  }

 private:
  Exchange<Site>& halo_;
  Symmetric<Site> faces_;
};

const RegisterExchange<WithBarrier> barrier_variant("barrier");

}  // namespace pgasbench::halo
