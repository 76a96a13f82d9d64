// Halo gather with no packing: ghosts are copied straight from the neighbour's field, by loads where
// shmem_ptr reaches it. OpenSHMEM has no transfer of many runs, so for other PEs the owner packs after
// all. The project's own variant.
//
// Arrival:  each neighbour sets my flag to the step number once its field is written.
// Reuse:    the two parities alternate. I rewrite one only after every reader's next flag, which it
//           raises once it has its ghosts.
// Progress: on software transports a get needs its target to enter the library, which the calls to
//           progress() during the sums ensure.

#include <shmem.h>

#include <algorithm>
#include <optional>

#include "common/halo/register.hpp"
#include "shmem/flags.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench::halo {

template <class Site>
class Direct final : public Variant {
 public:
  explicit Direct(Exchange<Site>& halo)
      : Variant(halo), halo_(halo), field_(halo.field.size()), ready_(halo.neighbours().size()) {
    halo.field.keep_in(field_.data());
    const auto is_far = [this](const Neighbour& neighbour) { return field_.near(neighbour.rank) == nullptr; };
    if (halo.job.runtime.max(std::any_of(halo.neighbours().begin(), halo.neighbours().end(), is_far)) != 0)
      faces_.emplace(halo.ghosts.size());
  }

  void start() override {
    for (const Neighbour& neighbour : halo_.neighbours())
      if (field_.near(neighbour.rank) == nullptr) halo_.pack_for(neighbour, faces_->data());
    phase(Phase::sync);
    shmem_quiet();  // the field must be visible before any flag is
    ready_.raise_all(halo_.neighbours(), step());
    for (const Neighbour& neighbour : halo_.neighbours()) {
      phase(Phase::sync);
      ready_.wait_for(neighbour, step());
      if (const Site* its_field = field_.near(neighbour.rank)) {
        halo_.copy_ghosts(neighbour, its_field);
      } else {
        phase(Phase::transfer);
        for (const Face& face : neighbour.incoming)
          shmem_getmem_nbi(halo_.ghosts.data() + face.offset, *faces_ + face.offset, face.bytes,
                           neighbour.rank);
      }
    }
  }

  void wait() override {
    phase(Phase::transfer);
    shmem_quiet();
  }

 private:
  Exchange<Site>& halo_;
  Symmetric<Site> field_;
  Flags ready_;
  std::optional<Symmetric<Site>> faces_;
};

const RegisterExchange<Direct> direct_variant("direct");

}  // namespace pgasbench::halo
