// Halo gather with no packing: ghosts are copied straight from the neighbour's field, by loads where
// it shares this node and by a get for each run of sites elsewhere. The project's own variant.
//
// Arrival:  each neighbour sets my flag to the step number once its field is written.
// Reuse:    the two parities alternate. I rewrite one only after every reader's next flag, which it
//           raises once it has its ghosts.
// Progress: on software transports a get needs its target to enter the library, which the calls to
//           progress() during the sums ensure.

#include <mpi.h>

#include "common/halo/halo.hpp"
#include "mpi/flags.hpp"
#include "mpi/shared_window.hpp"

namespace pgasbench::halo {

class Direct final : public Variant {
 public:
  explicit Direct(Halo& halo)
      : Variant(halo), halo_(halo), field_(halo.field.size()), ready_(halo.neighbours().size()) {
    halo.field.keep_in(field_.data());
  }

  void start() override {
    phase(Phase::sync);
    field_.sync();  // the field must be visible before any flag is
    ready_.raise_all(halo_.neighbours(), step());
    for (const Neighbour& neighbour : halo_.neighbours()) {
      phase(Phase::sync);
      ready_.wait_for(neighbour, step());
      field_.sync();
      if (const Site* its_field = field_.near(neighbour.rank)) {
        halo_.copy_ghosts(neighbour, its_field);
      } else {
        phase(Phase::transfer);
        for (const Run& run : neighbour.incoming_runs)
          MPI_Get(halo_.ghosts.data() + run.in_buffer, run.bytes(), MPI_BYTE, neighbour.rank, run.in_field,
                  run.bytes(), MPI_BYTE, field_);
      }
    }
  }

  void wait() override {
    phase(Phase::transfer);
    flush_gets(halo_.neighbours(), field_);
  }

 private:
  Halo& halo_;
  SharedWindow<Site> field_;
  Flags ready_;
};

const Register<Direct> direct_variant("direct");

}  // namespace pgasbench::halo
