// Halo gather with MPI's non-blocking neighbourhood collective. The project's own variant.
//
// Arrival:  the collective completes when every face is here.
// Reuse:    by then the faces are free as well, and nothing lands before the call.
// Progress: the collective moves on while the interior is summed, through the calls to progress().

#include <mpi.h>

#include <array>
#include <map>
#include <vector>

#include "common/halo/register.hpp"

namespace pgasbench::halo {

template <class Site>
class Neighbor final : public Variant {
 public:
  explicit Neighbor(Exchange<Site>& halo) : Variant(halo), halo_(halo), faces_(halo.ghosts.size()) {
    for (const int parity : {0, 1}) {
      auto& [graph, in, out] = calls_[parity];
      in.add_all(halo.neighbours(parity), &Neighbour::incoming);
      out.add_all(halo.neighbours(parity), &Neighbour::outgoing);
      MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, in.degree(), in.ranks.data(), MPI_UNWEIGHTED,
                                     out.degree(), out.ranks.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                     &graph);
    }
  }

  ~Neighbor() override {
    for (Call& call : calls_) {
      MPI_Comm_free(&call.graph);
      for (Edges* edges : {&call.in, &call.out})
        for (MPI_Datatype& type : edges->types) MPI_Type_free(&type);
    }
  }

  void start() override {
    const auto& [graph, in, out] = calls_[halo_.parity()];
    halo_.pack(faces_.data());
    phase(Phase::transfer);
    MPI_Ineighbor_alltoallw(faces_.data(), out.counts.data(), out.offsets.data(), out.types.data(),
                            halo_.ghosts.data(), in.counts.data(), in.offsets.data(), in.types.data(), graph,
                            &request_);
  }

  void wait() override {
    phase(Phase::transfer);
    MPI_Wait(&request_, MPI_STATUS_IGNORE);
  }

 private:
  // One edge for each rank, with a type that gathers its faces. The standard allows an edge for each
  // face, but MPICH 4.1 to 5.0.1 and MVAPICH 4.1 match the edges between two ranks in reverse.
  struct Edges {
    Edges() {  // a library may refuse null arrays
      ranks.reserve(1);
      counts.reserve(1);
      offsets.reserve(1);
      types.reserve(1);
    }

    // Several neighbours may be one rank. Both ends list its faces by their offsets.
    void add_all(const std::vector<Neighbour>& neighbours, std::vector<Face> Neighbour::*side) {
      std::map<int, std::map<size_t, int>> by_rank;
      for (const Neighbour& neighbour : neighbours)
        for (const Face& face : neighbour.*side) by_rank[neighbour.rank][face.offset] = face.bytes;
      for (const auto& [rank, faces] : by_rank) add(rank, faces);
    }

    void add(int rank, const std::map<size_t, int>& faces) {
      std::vector<int> lengths;
      std::vector<MPI_Aint> starts;
      for (const auto& [offset, bytes] : faces) {
        lengths.push_back(bytes);
        starts.push_back(static_cast<MPI_Aint>(offset * sizeof(Site)));
      }
      MPI_Type_create_hindexed(static_cast<int>(faces.size()), lengths.data(), starts.data(), MPI_BYTE,
                               &types.emplace_back());
      MPI_Type_commit(&types.back());
      ranks.push_back(rank);
      counts.push_back(1);
      offsets.push_back(0);
    }
    int degree() const { return static_cast<int>(ranks.size()); }

    std::vector<int> ranks, counts;
    std::vector<MPI_Aint> offsets;
    std::vector<MPI_Datatype> types;
  };

  struct Call {
    MPI_Comm graph;
    Edges in, out;
  };

  Exchange<Site>& halo_;
  Array<Site> faces_;
  std::array<Call, 2> calls_ = {};  // per parity
  MPI_Request request_ = MPI_REQUEST_NULL;
};

const RegisterExchange<Neighbor> neighbor_variant("neighbor");

}  // namespace pgasbench::halo
