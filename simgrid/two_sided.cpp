// The two-sided calls that SMPI lacks, simulates too slowly, or times unfairly.

#include <mpi.h>

#include <map>
#include <vector>

#include "simgrid/nic.hpp"
#include "simgrid/require.hpp"

namespace {

struct Graph {
  std::vector<int> sources, destinations;
};

struct Send {
  double bytes;
  int target;
  MPI_Comm among;
};

std::map<MPI_Comm, Graph> graphs;
std::map<MPI_Request, Send> persistent;
// The sends and receives behind each neighbourhood collective, by the place of the caller's request.
std::map<const MPI_Request*, std::vector<MPI_Request>> parts;

MPI_Aint extent_of(MPI_Datatype type) {
  MPI_Aint lowest = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(type, &lowest, &extent);
  return extent;
}

std::vector<MPI_Aint> in_bytes(const int* offsets, const std::vector<MPI_Datatype>& types) {
  std::vector<MPI_Aint> bytes;
  for (size_t i = 0; i < types.size(); ++i) bytes.push_back(offsets[i] * extent_of(types[i]));
  return bytes;
}

}  // namespace

// SMPI charges a message's overhead only if its send is buffered, synchronous or immediate.
int MPI_Send_init(const void* from, int count, MPI_Datatype type, int target, int tag, MPI_Comm among,
                  MPI_Request* request) {
  MPI_Ssend_init(from, count, type, target, tag, among, request);
  persistent[*request] = {nic::bytes_of(count, type), target, among};
  return MPI_SUCCESS;
}

int MPI_Start(MPI_Request* request) {
  if (const auto found = persistent.find(*request); found != persistent.end())
    nic::send(found->second.bytes, found->second.target, found->second.among);
  return require(PMPI_Start(request));
}

int MPI_Startall(int count, MPI_Request* requests) {
  for (int i = 0; i < count; ++i) MPI_Start(&requests[i]);
  return MPI_SUCCESS;
}

int MPI_Request_free(MPI_Request* request) {
  persistent.erase(*request);
  return require(PMPI_Request_free(request));
}

int MPI_Isend(const void* from, int count, MPI_Datatype type, int target, int tag, MPI_Comm among,
              MPI_Request* request) {
  nic::send(nic::bytes_of(count, type), target, among);
  return require(PMPI_Isend(from, count, type, target, tag, among, request));
}

int MPI_Send(const void* from, int count, MPI_Datatype type, int target, int tag, MPI_Comm among) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(from, count, type, target, tag, among, &request);
  return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Each rank starts at its neighbour, as in real libraries. In SMPI's own all start at the first rank.
int MPI_Alltoallv(const void* from, const int* send_counts, const int* send_offsets, MPI_Datatype send_type,
                  void* into, const int* counts, const int* offsets, MPI_Datatype type, MPI_Comm among) {
  if (from == MPI_IN_PLACE)
    return require(
        PMPI_Alltoallv(from, send_counts, send_offsets, send_type, into, counts, offsets, type, among));
  constexpr int kTag = 32767;  // the highest that MPI promises; no variant uses it
  int me = 0;
  int members = 0;
  MPI_Comm_rank(among, &me);
  MPI_Comm_size(among, &members);
  std::vector<MPI_Request> requests;
  for (int i = 0; i < members; ++i)
    if (counts[i] > 0)
      MPI_Irecv(static_cast<char*>(into) + offsets[i] * extent_of(type), counts[i], type, i, kTag, among,
                &requests.emplace_back());
  for (int ahead = 1; ahead <= members; ++ahead)
    if (const int i = (me + ahead) % members; send_counts[i] > 0)
      MPI_Isend(static_cast<const char*>(from) + send_offsets[i] * extent_of(send_type), send_counts[i],
                send_type, i, kTag, among, &requests.emplace_back());
  return MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

// SMPI's own would not pass the network card.
int MPI_Alltoall(const void* from, int send_count, MPI_Datatype send_type, void* into, int count,
                 MPI_Datatype type, MPI_Comm among) {
  int members = 0;
  MPI_Comm_size(among, &members);
  const std::vector<int> send_counts(members, send_count);
  const std::vector<int> counts(members, count);
  std::vector<int> send_offsets;
  std::vector<int> offsets;
  for (int i = 0; i < members; ++i) {
    send_offsets.push_back(i * send_count);
    offsets.push_back(i * count);
  }
  return MPI_Alltoallv(from, send_counts.data(), send_offsets.data(), send_type, into, counts.data(),
                       offsets.data(), type, among);
}

int MPI_Dist_graph_create_adjacent(MPI_Comm old, int in, const int* sources, const int* /*weights*/, int out,
                                   const int* destinations, const int* /*weights*/, MPI_Info /*info*/,
                                   int /*reorder*/, MPI_Comm* graph) {
  MPI_Comm_dup(old, graph);
  graphs[*graph] = {{sources, sources + in}, {destinations, destinations + out}};
  return MPI_SUCCESS;
}

int MPI_Ineighbor_alltoallw(const void* from, const int* send_counts, const MPI_Aint* send_offsets,
                            const MPI_Datatype* send_types, void* into, const int* counts,
                            const MPI_Aint* offsets, const MPI_Datatype* types, MPI_Comm graph,
                            MPI_Request* request) {
  const auto& [sources, destinations] = graphs.at(graph);
  std::vector<MPI_Request>& requests = parts[request];
  for (size_t i = 0; i < sources.size(); ++i)
    MPI_Irecv(static_cast<char*>(into) + offsets[i], counts[i], types[i], sources[i], 0, graph,
              &requests.emplace_back());
  for (size_t i = 0; i < destinations.size(); ++i)
    MPI_Isend(static_cast<const char*>(from) + send_offsets[i], send_counts[i], send_types[i],
              destinations[i], 0, graph, &requests.emplace_back());
  *request = MPI_REQUEST_NULL;
  return MPI_SUCCESS;
}

int MPI_Ineighbor_alltoallv(const void* from, const int* send_counts, const int* send_offsets,
                            MPI_Datatype send_type, void* into, const int* counts, const int* offsets,
                            MPI_Datatype type, MPI_Comm graph, MPI_Request* request) {
  const auto& [sources, destinations] = graphs.at(graph);
  const std::vector<MPI_Datatype> send_types(destinations.size(), send_type);
  const std::vector<MPI_Datatype> types(sources.size(), type);
  return MPI_Ineighbor_alltoallw(from, send_counts, in_bytes(send_offsets, send_types).data(),
                                 send_types.data(), into, counts, in_bytes(offsets, types).data(),
                                 types.data(), graph, request);
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  if (auto own = parts.extract(request))
    MPI_Waitall(static_cast<int>(own.mapped().size()), own.mapped().data(), MPI_STATUSES_IGNORE);
  return require(PMPI_Wait(request, status));
}

// One by one ends at the same simulated time. SMPI's own looks at all requests again for each that ends.
int MPI_Waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
  for (int i = 0; i < count; ++i)
    MPI_Wait(&requests[i], statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[i]);
  return MPI_SUCCESS;
}
