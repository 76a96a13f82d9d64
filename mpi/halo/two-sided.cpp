// Halo gather with persistent sends and receives: the MPI code of Shan et al., section V-B.
//
// Arrival:  a receive completes when its face is here. Tags tell apart the faces from one rank.
// Reuse:    a send completes when its face is free, and nothing lands before its receive is started.
// Progress: long messages move on while the interior is summed, through its calls to progress().

#include <mpi.h>

#include <array>
#include <vector>

#include "common/halo/register.hpp"

namespace pgasbench::halo {

template <class Site>
class TwoSided final : public Variant {
 public:
  explicit TwoSided(Exchange<Site>& halo) : Variant(halo), halo_(halo), faces_(halo.ghosts.size()) {
    for (const int parity : {0, 1}) {
      std::vector<MPI_Request>& requests = requests_[parity];
      for (const Neighbour& neighbour : halo.neighbours(parity))
        for (const Face& face : neighbour.incoming)
          MPI_Recv_init(halo.ghosts.data() + face.offset, face.bytes, MPI_BYTE, neighbour.rank, face.tag,
                        MPI_COMM_WORLD, &requests.emplace_back());
      receives_[parity] = static_cast<int>(requests.size());
      for (const Neighbour& neighbour : halo.neighbours(parity))
        for (const Face& face : neighbour.outgoing)
          MPI_Send_init(faces_.data() + face.offset, face.bytes, MPI_BYTE, neighbour.rank, face.tag,
                        MPI_COMM_WORLD, &requests.emplace_back());
    }
  }

  ~TwoSided() override {
    for (std::vector<MPI_Request>& requests : requests_)
      for (MPI_Request& request : requests) MPI_Request_free(&request);
  }

  void start() override {
    std::vector<MPI_Request>& requests = requests_[halo_.parity()];
    if (requests.empty()) return;
    const int receives = receives_[halo_.parity()];
    phase(Phase::transfer);
    MPI_Startall(receives, requests.data());
    halo_.pack(faces_.data());
    phase(Phase::transfer);
    MPI_Startall(static_cast<int>(requests.size()) - receives, requests.data() + receives);
  }

  void wait() override {
    std::vector<MPI_Request>& requests = requests_[halo_.parity()];
    phase(Phase::transfer);
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  }

 private:
  Exchange<Site>& halo_;
  Array<Site> faces_;
  std::array<std::vector<MPI_Request>, 2> requests_;  // per parity, the receives first
  std::array<int, 2> receives_ = {};
};

const RegisterExchange<TwoSided> two_sided_variant("two-sided");

}  // namespace pgasbench::halo
