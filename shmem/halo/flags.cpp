// Halo gather with point-to-point flags: "UPC Opt" in Shan et al., section V-C.
//
// Arrival:  each neighbour sets my flag to the step number after packing; then I complete my own gets.
// Reuse:    faces alternate between two buffers. I come back to one only after every reader's next
//           flag, which it raises once its gets are complete.
// Progress: on software transports a get needs its target to enter the library, which the calls to
//           progress() during the sums ensure.

#include "shmem/flags.hpp"

#include <shmem.h>

#include "common/halo/register.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench::halo {

template <class Site>
class WithFlags final : public Variant {
 public:
  explicit WithFlags(Exchange<Site>& halo)
      : Variant(halo), halo_(halo), faces_(halo.ghosts.size()), ready_(halo.neighbours().size()) {}

  void start() override {
    halo_.pack(faces_.data());
    phase(Phase::sync);
    shmem_quiet();  // the faces must be visible before any flag is
    ready_.raise_all(halo_.neighbours(), step());
    for (const Neighbour& neighbour : halo_.neighbours()) {
      phase(Phase::sync);
      ready_.wait_for(neighbour, step());
      phase(Phase::transfer);
      for (const Face& face : neighbour.incoming)
        shmem_getmem_nbi(halo_.ghosts.data() + face.offset, faces_ + face.offset, face.bytes, neighbour.rank);
    }
  }

  void wait() override {
    phase(Phase::transfer);
    shmem_quiet();
  }

 private:
  Exchange<Site>& halo_;
  Symmetric<Site> faces_;
  Flags ready_;
};

const RegisterExchange<WithFlags> flags_variant("flags");

}  // namespace pgasbench::halo
