// Collectives, blocking and not. Each member sends its parts straight to those who need them, so a rank waits
// only for the ranks whose data it gets. In schedules with late landings it waits for all members.
#pragma once

#include <mpi.h>

#include "strict/buffers.hpp"
#include "strict/mpi/communicators.hpp"
#include "strict/mpi/requests.hpp"
#include "strict/mpi/types.hpp"
#include "strict/transfers.hpp"

namespace strict::mpi {

class Collective {
 public:
  explicit Collective(MPI_Comm comm) : group(known(comm)), comm_(comm), topic_(known(comm).next_topic()) {}

  // `edge` tells apart several parts between two members. A part that is sent in place is not watched.
  void send(int member, const Runs& from, bool in_place = false, int edge = 0) {
    if (member == MPI_PROC_NULL || from.empty()) return;
    post(group.rank_of(member), {topic_ + 1 + edge, me}, from.gather());
    if (!in_place) sources_.emplace_back(from);
  }

  // Call after every send.
  void receive(int member, const Runs& into, int edge = 0) {
    if (member != MPI_PROC_NULL && !into.empty())
      parts_.push_back({{{topic_ + 1 + edge, group.rank_of(member)}}, Destination(into), {}});
  }

  // From the first `members` members, in their order.
  void reduce(int members, const Runs& into, MPI_Datatype type, MPI_Op op) {
    if (members == 0 || into.empty()) return;
    Part part{{}, Destination(into), [=](const Bytes& left, const Bytes& right) {
                return combine(left, right, type, op);
              }};
    for (int member = 0; member < members; ++member)
      part.labels.push_back({topic_ + 1, group.rank_of(member)});
    parts_.push_back(std::move(part));
  }

  // The members to receive from or send to, each with its edge.
  std::vector<std::pair<int, int>> neighbours(bool sending) const {
    int topology = MPI_UNDEFINED;
    PMPI_Topo_test(comm_, &topology);
    return topology == MPI_CART ? on_grid(sending) : in_graph(sending);
  }

  Operation start(bool synchronizes = false) {
    for (const int rank : group.members) post(rank, {topic_, me});
    if (synchronizes || schedule().landing == Landing::late)
      for (const int rank : group.members) parts_.push_back({{{topic_, rank}}, {}, {}});
    const auto self = std::make_shared<Collective>(std::move(*this));
    return {[=] { return self->missing() == 0; }, [=](MPI_Status&) { self->finish(); },
            [=] { return name_ranks(self->missing(), "and"); }};
  }

  Communicator group;

 private:
  struct Part {
    std::vector<Label> labels;
    Destination destination;
    Update combine;
  };

  uint64_t missing() const {
    uint64_t mask = 0;
    for (const Part& part : parts_)
      for (const Label& label : part.labels) mask |= uint64_t{!has_mail(label)} << label.from;
    return mask;
  }

  void finish() {
    for (Source& source : sources_) source.release();
    for (Part& part : parts_) {
      Bytes data = take(part.labels.front());
      for (size_t i = 1; i < part.labels.size(); ++i) data = part.combine(data, take(part.labels[i]));
      part.destination.deliver(data);
    }
  }

  // What leaves downwards arrives from above.
  std::vector<std::pair<int, int>> on_grid(bool sending) const {
    int axes = 0;
    PMPI_Cartdim_get(comm_, &axes);
    std::vector<std::pair<int, int>> edges(2 * axes);
    for (int axis = 0; axis < axes; ++axis)
      PMPI_Cart_shift(comm_, axis, 1, &edges[2 * axis].first, &edges[2 * axis + 1].first);
    for (int i = 0; i < 2 * axes; ++i) edges[i].second = sending ? i ^ 1 : i;
    return edges;
  }

  std::vector<std::pair<int, int>> in_graph(bool sending) const {
    int in = 0;
    int out = 0;
    int weighted = 0;
    PMPI_Dist_graph_neighbors_count(comm_, &in, &out, &weighted);
    std::vector<int> sources(in + 1), targets(out + 1), weights(in + out + 1);
    PMPI_Dist_graph_neighbors(comm_, in, sources.data(), weights.data(), out, targets.data(), weights.data());
    const std::vector<int>& members = sending ? targets : sources;
    std::vector<std::pair<int, int>> edges;
    for (int i = 0; i < (sending ? out : in); ++i)
      edges.emplace_back(members[i], std::count(members.begin(), members.begin() + i, members[i]));
    return edges;
  }

  MPI_Comm comm_;
  uint64_t topic_;
  std::vector<Source> sources_;
  std::vector<Part> parts_;
};

// A buffer's part for the i-th member or neighbour.
struct Parts {
  const void* buffer;
  std::function<Runs(int)> of;

  bool in_place() const { return buffer == MPI_IN_PLACE; }
};

inline Parts whole(const void* buffer, int count, MPI_Datatype type) {
  return {buffer, [=](int) { return runs_in(buffer, count, type); }};
}

inline Parts blocks(const void* buffer, int count, MPI_Datatype type) {
  return {buffer, [=](int i) { return runs_in(buffer, count, type, MPI_Aint{i} * count); }};
}

inline Parts blocks(const void* buffer, const int* counts, const int* offsets, MPI_Datatype type) {
  return {buffer, [=](int i) { return runs_in(buffer, counts[i], type, offsets[i]); }};
}

template <class Offset>
Parts blocks(const void* buffer, const int* counts, const Offset* offsets, const MPI_Datatype* types) {
  return {buffer, [=](int i) {
            return runs_of(reinterpret_cast<MPI_Aint>(buffer) + offsets[i], counts[i], types[i]);
          }};
}

inline Operation all_to_all(MPI_Comm comm, const Parts& out, const Parts& in, bool gathers = false) {
  Collective call(comm);
  for (int i = 0; i < call.group.size(); ++i)
    call.send(i, out.in_place() ? in.of(gathers ? call.group.me : i) : out.of(i), out.in_place());
  for (int i = 0; i < call.group.size(); ++i) call.receive(i, in.of(i));
  return call.start();
}

inline Operation gather(MPI_Comm comm, const Parts& out, const Parts& in, int root) {
  Collective call(comm);
  if (!out.in_place()) call.send(root, out.of(0));
  for (int i = 0; call.group.me == root && i < call.group.size(); ++i)
    if (i != root || !out.in_place()) call.receive(i, in.of(i));
  return call.start();
}

inline Operation scatter(MPI_Comm comm, const Parts& out, const Parts& in, int root, bool to_root_too) {
  Collective call(comm);
  for (int i = 0; call.group.me == root && i < call.group.size(); ++i)
    if (i != root || to_root_too) call.send(i, out.of(i));
  if (call.group.me != root || to_root_too) call.receive(root, in.of(0));
  return call.start();
}

inline Operation among_neighbours(MPI_Comm comm, const Parts& out, const Parts& in) {
  Collective call(comm);
  int i = 0;
  for (const auto& [member, edge] : call.neighbours(true)) call.send(member, out.of(i++), false, edge);
  i = 0;
  for (const auto& [member, edge] : call.neighbours(false)) call.receive(member, in.of(i++), edge);
  return call.start();
}

// `reach` tells of how many members, counted from the first, a member gets the reduction.
inline Operation reduction(MPI_Comm comm, const void* out, void* in, int count, MPI_Datatype type, MPI_Op op,
                           const std::function<int(int member, int size)>& reach, bool scatters = false) {
  Collective call(comm);
  const int size = call.group.size();
  const bool in_place = out == MPI_IN_PLACE;
  const Parts parts =
      scatters ? blocks(in_place ? in : out, count, type) : whole(in_place ? in : out, count, type);
  for (int i = 0; i < size; ++i)
    if (call.group.me < reach(i, size)) call.send(i, parts.of(i), in_place);
  call.reduce(reach(call.group.me, size), runs_in(in, count, type), type, op);
  return call.start();
}

inline int everyone(int /*member*/, int size) { return size; }

}  // namespace strict::mpi

#define STRICT_COLLECTIVE(blocking, immediate, operation, ...) \
  int blocking(__VA_ARGS__) {                                  \
    STRICT_ENTER;                                              \
    return wait_for(operation);                                \
  }                                                            \
  int immediate(__VA_ARGS__, MPI_Request* handle) {            \
    STRICT_ENTER;                                              \
    return issue(operation, handle);                           \
  }

// Each kind of buffer, as parameters and as parts.
#define STRICT_OUT const void *out, int out_count, MPI_Datatype out_type
#define STRICT_IN void *in, int in_count, MPI_Datatype in_type
#define STRICT_OUT_V const void *out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type
#define STRICT_IN_V void *in, const int in_counts[], const int in_offsets[], MPI_Datatype in_type
#define STRICT_OUT_W(Offset) \
  const void *out, const int out_counts[], const Offset out_offsets[], const MPI_Datatype out_type[]
#define STRICT_IN_W(Offset) \
  void *in, const int in_counts[], const Offset in_offsets[], const MPI_Datatype in_type[]
#define STRICT_WHOLE(side) whole(side, side##_count, side##_type)
#define STRICT_EVEN(side) blocks(side, side##_count, side##_type)
#define STRICT_UNEVEN(side) blocks(side, side##_counts, side##_offsets, side##_type)
#define STRICT_REDUCED const void *out, void *in, int count, MPI_Datatype type, MPI_Op op
#define STRICT_REDUCTION(...) reduction(comm, out, in, count, type, op, __VA_ARGS__)

STRICT_COLLECTIVE(MPI_Barrier, MPI_Ibarrier, Collective(comm).start(true), MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Bcast, MPI_Ibcast, scatter(comm, STRICT_WHOLE(in), STRICT_WHOLE(in), root, false),
                  STRICT_IN, int root, MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Gather, MPI_Igather, gather(comm, STRICT_WHOLE(out), STRICT_EVEN(in), root), STRICT_OUT,
                  STRICT_IN, int root, MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Gatherv, MPI_Igatherv, gather(comm, STRICT_WHOLE(out), STRICT_UNEVEN(in), root),
                  STRICT_OUT, STRICT_IN_V, int root, MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Scatter, MPI_Iscatter,
                  scatter(comm, STRICT_EVEN(out), STRICT_WHOLE(in), root, in != MPI_IN_PLACE), STRICT_OUT,
                  STRICT_IN, int root, MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Scatterv, MPI_Iscatterv,
                  scatter(comm, STRICT_UNEVEN(out), STRICT_WHOLE(in), root, in != MPI_IN_PLACE), STRICT_OUT_V,
                  STRICT_IN, int root, MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Allgather, MPI_Iallgather, all_to_all(comm, STRICT_WHOLE(out), STRICT_EVEN(in), true),
                  STRICT_OUT, STRICT_IN, MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Allgatherv, MPI_Iallgatherv,
                  all_to_all(comm, STRICT_WHOLE(out), STRICT_UNEVEN(in), true), STRICT_OUT, STRICT_IN_V,
                  MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Alltoall, MPI_Ialltoall, all_to_all(comm, STRICT_EVEN(out), STRICT_EVEN(in)),
                  STRICT_OUT, STRICT_IN, MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Alltoallv, MPI_Ialltoallv, all_to_all(comm, STRICT_UNEVEN(out), STRICT_UNEVEN(in)),
                  STRICT_OUT_V, STRICT_IN_V, MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Alltoallw, MPI_Ialltoallw, all_to_all(comm, STRICT_UNEVEN(out), STRICT_UNEVEN(in)),
                  STRICT_OUT_W(int), STRICT_IN_W(int), MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Neighbor_allgather, MPI_Ineighbor_allgather,
                  among_neighbours(comm, STRICT_WHOLE(out), STRICT_EVEN(in)), STRICT_OUT, STRICT_IN,
                  MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv,
                  among_neighbours(comm, STRICT_WHOLE(out), STRICT_UNEVEN(in)), STRICT_OUT, STRICT_IN_V,
                  MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall,
                  among_neighbours(comm, STRICT_EVEN(out), STRICT_EVEN(in)), STRICT_OUT, STRICT_IN,
                  MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv,
                  among_neighbours(comm, STRICT_UNEVEN(out), STRICT_UNEVEN(in)), STRICT_OUT_V, STRICT_IN_V,
                  MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw,
                  among_neighbours(comm, STRICT_UNEVEN(out), STRICT_UNEVEN(in)), STRICT_OUT_W(MPI_Aint),
                  STRICT_IN_W(MPI_Aint), MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Reduce, MPI_Ireduce,
                  STRICT_REDUCTION([=](int member, int size) { return member == root ? size : 0; }),
                  STRICT_REDUCED, int root, MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Allreduce, MPI_Iallreduce, STRICT_REDUCTION(everyone), STRICT_REDUCED, MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, STRICT_REDUCTION(everyone, true),
                  STRICT_REDUCED, MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Scan, MPI_Iscan, STRICT_REDUCTION([](int member, int) { return member + 1; }),
                  STRICT_REDUCED, MPI_Comm comm)
STRICT_COLLECTIVE(MPI_Exscan, MPI_Iexscan, STRICT_REDUCTION([](int member, int) { return member; }),
                  STRICT_REDUCED, MPI_Comm comm)
