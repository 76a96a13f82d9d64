// Puts, gets and accumulates, with and without requests.
#pragma once

#include <mpi.h>

#include "strict/accesses.hpp"
#include "strict/mpi/epochs.hpp"
#include "strict/mpi/types.hpp"

namespace strict::mpi {

struct Target {
  int member;
  MPI_Aint offset;
  int count;
  MPI_Datatype type;
  MPI_Win handle;
};

// Null for MPI_PROC_NULL.
inline Held aim(Transfer transfer, const Target& target) {
  if (target.member == MPI_PROC_NULL) return nullptr;
  Window& window = known_window(target.handle);
  const int rank = window.group.rank_of(target.member);
  const bool awaits_target = window.locks.count(rank) != 0 || contains(window.accessed, rank);
  if (!awaits_target && !window.fenced) misuse("outside an epoch");
  if (!awaits_target && transfer.writes &&
      (value_of<int>(window.promises[target.member]) & MPI_MODE_NOPUT) != 0)
    misuse("after " + name_rank(rank) + "'s fence with MPI_MODE_NOPUT");
  const Runs runs = runs_of(target.offset * window.segments[target.member].unit, target.count, target.type);
  transfer.target = {rank, window.dynamic ? kAddresses : window.id, runs};
  transfer.scope = window.id;
  transfer.due = false;
  transfer.may_start = !awaits_target || window.reached.count(rank) != 0;
  if (transfer.atomic && !runs.empty())  // elements that overlap in part do not agree either
    transfer.type += runs.front().start % extent_of(element_of(target.type));
  if (transfer.atomic && window.ordered)
    transfer.follows = [=, id = window.id, type = transfer.type](const Transfer& earlier) {
      return earlier.type == type && earlier.scope == id && earlier.target.rank == rank &&
             earlier.target.runs.overlap(runs);
    };
  return start(std::move(transfer));
}

inline Held put(Runs from, const Target& target) {
  Transfer transfer;
  transfer.source = Source(std::move(from));
  transfer.writes = true;
  return aim(std::move(transfer), target);
}

inline Held get(Runs into, const Target& target) {
  Transfer transfer;
  if (target.member != MPI_PROC_NULL) transfer.destination = Destination(std::move(into));
  return aim(std::move(transfer), target);
}

inline Held atomic(Runs from, Runs into, const Target& target, bool writes, Update update,
                   MPI_Op op = MPI_NO_OP) {
  Transfer transfer;
  transfer.type = identity_of(element_of(target.type));
  transfer.operation = identity_of_operation(op);
  transfer.source = Source(std::move(from));
  if (target.member != MPI_PROC_NULL) transfer.destination = Destination(std::move(into));
  transfer.atomic = true;
  transfer.writes = writes;
  transfer.update = std::move(update);
  return aim(std::move(transfer), target);
}

inline Held accumulate(const void* from, int count, MPI_Datatype type, Runs into, const Target& target,
                       MPI_Op op) {
  if (op == MPI_NO_OP) return atomic({}, std::move(into), target, false, {});
  const auto update = [op, element = element_of(target.type)](const Bytes& old, const Bytes& operand) {
    return op == MPI_REPLACE ? operand : combine(operand, old, element, op);
  };
  return atomic(runs_in(from, count, type), std::move(into), target, true, update, op);
}

// Waiting for it completes the transfer at the origin alone.
inline Operation local_completion(const Held& transfer, MPI_Win handle) {
  const auto finish = [=](MPI_Status&) {
    if (transfer == nullptr) return;
    if (!transfer->landed) reach(known_window(handle), transfer->target.rank);
    complete_locally(transfer);
  };
  return {[] { return true; }, finish, {}};
}

}  // namespace strict::mpi

#define STRICT_TARGET_PARAMETERS int member, MPI_Aint offset, int target_count, MPI_Datatype target_type
#define STRICT_TARGET (Target{member, offset, target_count, target_type, handle})
#define STRICT_ONE_SIDED(plain, with_request, transfer, ...)            \
  int plain(__VA_ARGS__, MPI_Win handle) {                              \
    STRICT_ENTER;                                                       \
    return transfer, MPI_SUCCESS;                                       \
  }                                                                     \
  int with_request(__VA_ARGS__, MPI_Win handle, MPI_Request* request) { \
    STRICT_ENTER;                                                       \
    return issue(local_completion(transfer, handle), request);          \
  }

STRICT_ONE_SIDED(MPI_Put, MPI_Rput, put(runs_in(from, count, type), STRICT_TARGET), const void* from,
                 int count, MPI_Datatype type, STRICT_TARGET_PARAMETERS)
STRICT_ONE_SIDED(MPI_Get, MPI_Rget, get(runs_in(into, count, type), STRICT_TARGET), void* into, int count,
                 MPI_Datatype type, STRICT_TARGET_PARAMETERS)
STRICT_ONE_SIDED(MPI_Accumulate, MPI_Raccumulate, accumulate(from, count, type, {}, STRICT_TARGET, op),
                 const void* from, int count, MPI_Datatype type, STRICT_TARGET_PARAMETERS, MPI_Op op)
STRICT_ONE_SIDED(MPI_Get_accumulate, MPI_Rget_accumulate,
                 accumulate(from, count, type, runs_in(into, into_count, into_type), STRICT_TARGET, op),
                 const void* from, int count, MPI_Datatype type, void* into, int into_count,
                 MPI_Datatype into_type, STRICT_TARGET_PARAMETERS, MPI_Op op)

int MPI_Fetch_and_op(const void* from, void* into, MPI_Datatype type, int member, MPI_Aint offset, MPI_Op op,
                     MPI_Win handle) {
  STRICT_ENTER;
  accumulate(from, 1, type, runs_in(into, 1, type), {member, offset, 1, type, handle}, op);
  return MPI_SUCCESS;
}

int MPI_Compare_and_swap(const void* from, const void* expected, void* into, MPI_Datatype type, int member,
                         MPI_Aint offset, MPI_Win handle) {
  STRICT_ENTER;
  const auto swap = [wanted = load(runs_in(expected, 1, type))](const Bytes& old, const Bytes& operand) {
    return old == wanted ? operand : old;
  };
  atomic(runs_in(from, 1, type), runs_in(into, 1, type), {member, offset, 1, type, handle}, true, swap);
  return MPI_SUCCESS;
}
