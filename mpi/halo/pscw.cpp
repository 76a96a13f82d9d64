// Halo gather with puts between post, start, complete and wait: MPI's own way to synchronize with
// neighbours alone. The project's own variant.
//
// Arrival:  my wait returns once every neighbour has completed its puts to me.
// Reuse:    no put lands before my post, and the faces are free once I have completed.
// Progress: the calls to progress() during the sums keep the puts moving.

#include <mpi.h>

#include <set>
#include <vector>

#include "common/halo/register.hpp"
#include "mpi/window.hpp"

namespace pgasbench::halo {

template <class Site>
class Pscw final : public Variant {
 public:
  explicit Pscw(Exchange<Site>& halo)
      : Variant(halo), halo_(halo), faces_(halo.ghosts.size()), ghosts_(halo.ghosts.size(), Epochs::groups) {
    halo.ghosts.keep_in(ghosts_.data());
    std::set<int> distinct;
    for (const Neighbour& neighbour : halo.neighbours()) distinct.insert(neighbour.rank);
    if (distinct.empty()) return;
    const std::vector<int> ranks(distinct.begin(), distinct.end());
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, static_cast<int>(ranks.size()), ranks.data(), &neighbours_);
    MPI_Group_free(&world);
  }

  ~Pscw() override {
    if (neighbours_ != MPI_GROUP_NULL) MPI_Group_free(&neighbours_);
  }

  void start() override {
    if (neighbours_ == MPI_GROUP_NULL) return;
    phase(Phase::sync);
    MPI_Win_post(neighbours_, 0, ghosts_);
    halo_.pack(faces_.data());
    phase(Phase::sync);
    MPI_Win_start(neighbours_, 0, ghosts_);
    phase(Phase::transfer);
    for (const Neighbour& neighbour : halo_.neighbours())
      for (const Face& face : neighbour.outgoing)
        MPI_Put(faces_.data() + face.offset, face.bytes, MPI_BYTE, neighbour.rank, face.offset, face.bytes,
                MPI_BYTE, ghosts_);
  }

  void wait() override {
    if (neighbours_ == MPI_GROUP_NULL) return;
    phase(Phase::transfer);
    MPI_Win_complete(ghosts_);
    phase(Phase::sync);
    MPI_Win_wait(ghosts_);
  }

 private:
  Exchange<Site>& halo_;
  Array<Site> faces_;
  Window<Site> ghosts_;
  MPI_Group neighbours_ = MPI_GROUP_NULL;
};

const RegisterExchange<Pscw> pscw_variant("pscw");

}  // namespace pgasbench::halo
