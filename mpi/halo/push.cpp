// Halo gather by pushing: faces are put into the neighbours' ghosts, with a flag behind them. The
// project's own variant.
//
// Arrival:  MPI cannot signal with a put, so a flush comes between the faces and the flag.
// Reuse:    ghosts alternate between two buffers. A neighbour comes back to one only after my next
//           flag, which I raise once I have read it.
// Progress: my puts complete in start(); the calls to progress() during the sums serve late neighbours.

#include <mpi.h>

#include "common/halo/register.hpp"
#include "mpi/flags.hpp"
#include "mpi/window.hpp"

namespace pgasbench::halo {

template <class Site>
class Push final : public Variant {
 public:
  explicit Push(Exchange<Site>& halo)
      : Variant(halo),
        halo_(halo),
        faces_(halo.ghosts.size()),
        ghosts_(halo.ghosts.size()),
        arrived_(halo.neighbours().size()) {
    halo.ghosts.keep_in(ghosts_.data());
  }

  void set_up_done() override { ghosts_.sync(); }

  void start() override {
    halo_.pack(faces_.data());
    phase(Phase::transfer);
    for (const Neighbour& neighbour : halo_.neighbours())
      for (const Face& face : neighbour.outgoing)
        MPI_Put(faces_.data() + face.offset, face.bytes, MPI_BYTE, neighbour.rank, face.offset, face.bytes,
                MPI_BYTE, ghosts_);
    flush_puts(halo_.neighbours(), ghosts_);
    phase(Phase::sync);
    MPI_Win_sync(ghosts_);  // my accesses to the other buffer are over before I release it
    arrived_.raise_all(halo_.neighbours(), step());
  }

  void wait() override {
    phase(Phase::sync);
    for (const Neighbour& neighbour : halo_.neighbours()) arrived_.wait_for(neighbour, step());
    MPI_Win_sync(ghosts_);  // and my loads see the neighbours' puts
  }

 private:
  Exchange<Site>& halo_;
  Array<Site> faces_;
  Window<Site> ghosts_;
  Flags arrived_;
};

const RegisterExchange<Push> push_variant("push");

}  // namespace pgasbench::halo
