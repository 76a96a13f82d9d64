// Start-up, and the calls that make communicators. The real library does the work, with all members in it.
#pragma once

#include <mpi.h>

#include <map>
#include <optional>

#include "common/clock.hpp"
#include "strict/mailbox.hpp"
#include "strict/mpi/requests.hpp"
#include "strict/races.hpp"

namespace strict::mpi {

struct Communicator {
  Ranks members;
  uint64_t topic = 0;
  int me = 0;
  uint64_t collectives = 0;

  int size() const { return static_cast<int>(members.size()); }

  // Members whose collectives differ, or come in another order, never meet.
  uint64_t next_topic() {
    return topic_of(bytes_of(topic) + bytes_of(++collectives) + current_call().name.data());
  }

  int rank_of(int member) const {
    if (member >= 0 && member < size()) return members[member];
    report_and_end(Kind::misuse, capital_rank(strict::me) + "'s " + name_access(current_call()) + " names " +
                                     name_rank(member) + " of " + std::to_string(size()) + ".");
  }
};

inline std::map<MPI_Comm, Communicator> communicators;

inline Communicator& known(MPI_Comm handle) {
  if (communicators.count(handle) == 0) refuse("a communicator that is null or freed");
  return communicators.at(handle);
}

inline Ranks ranks_in(MPI_Group group) {
  int size = 0;
  PMPI_Group_size(group, &size);
  MPI_Group world;
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  Ranks members(size);
  for (int i = 0; i < size; ++i) PMPI_Group_translate_ranks(group, 1, &i, world, &members[i]);
  PMPI_Group_free(&world);
  return members;
}

inline void introduce(MPI_Comm handle, uint64_t topic) {
  MPI_Group group;
  PMPI_Comm_group(handle, &group);
  Communicator made{ranks_in(group)};
  PMPI_Group_free(&group);
  PMPI_Comm_rank(handle, &made.me);
  made.topic = topic_of(bytes_of(topic) + bytes_of(made.members.front()));
  communicators[handle] = made;
}

template <class Real>
int start(Real real) {
  std::optional<pgasbench::ShareTheCore> sharing;
#ifdef MPICH_VERSION
  sharing.emplace();  // it spins while it starts, and the ranks may well outnumber the cores
#endif
  const int status = real();
  sharing.reset();
  int rank = 0;
  int count = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &count);
  introduce(MPI_COMM_WORLD, 1);
  introduce(MPI_COMM_SELF, 2);
  const auto from_rank_0 = [](long value) {
    return PMPI_Bcast(&value, 1, MPI_LONG, 0, MPI_COMM_WORLD), value;
  };
  const auto drive = [] {
    int found = 0;
    PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  };
  loads_may_poll = true;
  open_shared_state(rank, count, {from_rank_0, drive});
  return status;
}

template <class Real>
int derive(const char* name, MPI_Comm parent, MPI_Comm* made, Real real) {
  const Entry entry(name);
  const uint64_t topic = known(parent).next_topic();
  int status = MPI_SUCCESS;
  together(known(parent).members, topic, [&] { status = real(); });
  if (status == MPI_SUCCESS && *made != MPI_COMM_NULL) introduce(*made, topic);
  return status;
}

}  // namespace strict::mpi

#define STRICT_DERIVES(name, parameters, arguments)                                   \
  int name parameters {                                                               \
    return strict::mpi::derive(#name, comm, made, [&] { return P##name arguments; }); \
  }

STRICT_DERIVES(MPI_Comm_dup, (MPI_Comm comm, MPI_Comm* made), (comm, made))
STRICT_DERIVES(MPI_Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm* made), (comm, info, made))
STRICT_DERIVES(MPI_Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm* made), (comm, group, made))
STRICT_DERIVES(MPI_Comm_split, (MPI_Comm comm, int colour, int key, MPI_Comm* made),
               (comm, colour, key, made))
STRICT_DERIVES(MPI_Cart_create,
               (MPI_Comm comm, int axes, const int extents[], const int periodic[], int reorder,
                MPI_Comm* made),
               (comm, axes, extents, periodic, reorder, made))
STRICT_DERIVES(MPI_Cart_sub, (MPI_Comm comm, const int kept[], MPI_Comm* made), (comm, kept, made))
STRICT_DERIVES(MPI_Dist_graph_create_adjacent,
               (MPI_Comm comm, int in, const int sources[], const int in_weights[], int out,
                const int targets[], const int out_weights[], MPI_Info info, int reorder, MPI_Comm* made),
               (comm, in, sources, in_weights, out, targets, out_weights, info, reorder, made))
STRICT_DERIVES(MPI_Dist_graph_create,
               (MPI_Comm comm, int count, const int sources[], const int degrees[], const int targets[],
                const int weights[], MPI_Info info, int reorder, MPI_Comm* made),
               (comm, count, sources, degrees, targets, weights, info, reorder, made))

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* made) {
  return strict::mpi::derive(__func__, comm, made, [&] {
    if (strict::apart) return PMPI_Comm_split(comm, type == MPI_UNDEFINED ? type : strict::me, key, made);
    strict::gave_pointer = true;
    return PMPI_Comm_split_type(comm, type, key, info, made);
  });
}

int MPI_Comm_free(MPI_Comm* comm) {
  const MPI_Comm handle = *comm;
  const int status = strict::mpi::derive(__func__, handle, comm, [&] { return PMPI_Comm_free(comm); });
  strict::mpi::communicators.erase(handle);
  return status;
}

int MPI_Init(int* argc, char*** argv) {
  return strict::mpi::start([&] { return PMPI_Init(argc, argv); });
}

int MPI_Init_thread(int* argc, char*** argv, int wanted, int* provided) {
  return strict::mpi::start([&] { return PMPI_Init_thread(argc, argv, wanted, provided); });
}

int MPI_Finalize() {
  const strict::Entry entry(__func__);
  for (const auto& [handle, request] : strict::mpi::requests)
    if (request.active && strict::finds_races)
      strict::report(strict::Kind::misuse, strict::capital_rank(strict::me) +
                                               " never waited for the request of its " +
                                               strict::name_access(request.call) + ".");
  strict::close_shared_state();
  return PMPI_Finalize();
}
