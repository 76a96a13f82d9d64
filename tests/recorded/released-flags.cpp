// Halo gather with point-to-point flags: "UPC Opt" in Shan et al., section V-C.
//
// Arrival:  each neighbour sets my flag to the step number after packing; then I complete my own gets.
// Reuse:    faces alternate between two buffers. I come back to one only after every reader's next
//           flag, which it raises once its gets are complete.
// Progress: on software transports a get needs its target to enter the library, which the calls to
//           progress() during the sums ensure.

#include <mpi.h>

#include "common/halo/halo.hpp"
#include "mpi/flags.hpp"
#include "mpi/window.hpp"

namespace pgasbench::halo {

class WithFlags final : public Variant {
 public:
  explicit WithFlags(Halo& halo)
      : Variant(halo), halo_(halo), faces_(halo.ghosts.size()), ready_(halo.neighbours().size()) {}

  void start() override {
    halo_.pack(faces_.data());
    phase(Phase::sync);
    MPI_Win_sync(faces_);  // the faces must be visible before any flag is
    ready_.raise_all(halo_.neighbours(), step());
    for (const Neighbour& neighbour : halo_.neighbours()) {
      phase(Phase::sync);
      ready_.wait_for(neighbour, step());
      phase(Phase::transfer);
      for (const Face& face : neighbour.incoming)
        MPI_Get(halo_.ghosts.data() + face.offset, face.bytes, MPI_BYTE, neighbour.rank, face.offset,
                face.bytes, MPI_BYTE, faces_);
    }
  }

  void wait() override {
    phase(Phase::transfer);
    flush_gets(halo_.neighbours(), faces_);
  }

 private:
  Halo& halo_;
  Window<Site> faces_;
  Flags ready_;
};

const Register<WithFlags> flags_variant("flags");

}  // namespace pgasbench::halo
