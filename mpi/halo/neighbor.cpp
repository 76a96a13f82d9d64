// Halo gather with MPI's non-blocking neighbourhood collective. The project's own variant.
//
// Arrival:  the collective completes when every face is here.
// Reuse:    by then the faces are free as well, and nothing lands before the call.
// Progress: the collective moves on while the interior is summed, through the calls to progress().

#include <mpi.h>

#include <array>
#include <vector>

#include "common/halo/halo.hpp"

namespace pgasbench::halo {

class Neighbor final : public Variant {
 public:
  explicit Neighbor(Halo& halo) : Variant(halo), halo_(halo), faces_(halo.ghosts.size()) {
    MPI_Type_contiguous(sizeof(Site), MPI_BYTE, &site_);
    MPI_Type_commit(&site_);
    for (const int parity : {0, 1}) {
      auto& [graph, in, out] = calls_[parity];
      for (const Neighbour& neighbour : halo.neighbours(parity)) {
        in.add(neighbour.rank, neighbour.incoming);
        out.add(neighbour.rank, neighbour.outgoing);
      }
      MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, in.degree(), in.ranks.data(), MPI_UNWEIGHTED,
                                     out.degree(), out.ranks.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                     &graph);
    }
  }

  ~Neighbor() override {
    for (Call& call : calls_) MPI_Comm_free(&call.graph);
    MPI_Type_free(&site_);
  }

  void start() override {
    const auto& [graph, in, out] = calls_[halo_.parity()];
    halo_.pack(faces_.data());
    phase(Phase::transfer);
    MPI_Ineighbor_alltoallv(faces_.data(), out.counts.data(), out.offsets.data(), site_, halo_.ghosts.data(),
                            in.counts.data(), in.offsets.data(), site_, graph, &request_);
  }

  void wait() override {
    phase(Phase::transfer);
    MPI_Wait(&request_, MPI_STATUS_IGNORE);
  }

 private:
  // An edge of the graph for each face. Edges between the same two ranks match in their order.
  struct Edges {
    Edges() {
      for (auto* list : {&ranks, &counts, &offsets}) list->reserve(1);  // a library may refuse null arrays
    }

    void add(int rank, const std::vector<Face>& faces) {
      for (const Face& face : faces) {
        ranks.push_back(rank);
        counts.push_back(static_cast<int>(face.sites()));
        offsets.push_back(static_cast<int>(face.offset));
      }
    }
    int degree() const { return static_cast<int>(ranks.size()); }

    std::vector<int> ranks, counts, offsets;
  };

  struct Call {
    MPI_Comm graph;
    Edges in, out;
  };

  Halo& halo_;
  Array<Site> faces_;
  MPI_Datatype site_ = MPI_DATATYPE_NULL;
  std::array<Call, 2> calls_ = {};  // per parity
  MPI_Request request_ = MPI_REQUEST_NULL;
};

const Register<Neighbor> neighbor_variant("neighbor");

}  // namespace pgasbench::halo
