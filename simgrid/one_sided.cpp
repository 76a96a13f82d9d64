// The one-sided calls that SMPI lacks, gets wrong or simulates too slowly, made from its other calls through
// MPI's profiling interface. All ranks are in one address space, and only one of them runs at a time.

#include <mpi.h>

#include <cstring>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "simgrid/nic.hpp"
#include "simgrid/require.hpp"

namespace {

// This rank's unfinished gets, by window and target. SMPI's own flush keeps a window locked while it waits,
// so that no other rank could start a get from it.
std::map<MPI_Win, std::map<int, std::vector<MPI_Request>>> unfinished;
// The windows and targets to which an accumulate may still be on its way.
std::set<std::pair<MPI_Win, int>> replacing;

bool is_me(int rank, MPI_Win window) {
  MPI_Group group = MPI_GROUP_NULL;
  int me = 0;
  MPI_Win_get_group(window, &group);
  MPI_Group_rank(group, &me);
  MPI_Group_free(&group);
  return rank == me;
}

// Takes as long as one short message between this rank and the target.
void cross_the_network(int target, MPI_Win window) {
  char byte = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Rget(&byte, 1, MPI_BYTE, target, 0, 1, MPI_BYTE, window, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void* address_at(int target, MPI_Aint offset, MPI_Win window) {
  MPI_Aint bytes = 0;
  int unit = 0;
  char* base = nullptr;
  MPI_Win_shared_query(window, target, &bytes, &unit, &base);
  return base + offset * unit;
}

// One rank's atomic calls on a word must land in order.
void keep_order(int target, MPI_Win window) {
  if (replacing.count({window, target}) != 0) MPI_Win_flush(target, window);
}

// SMPI reads the word, and writes it one message later. What lands in between is lost, such as the release of
// a lock. Here the word changes in one instant, half way through the round trip.
template <class Change>
int change_atomically(void* before, MPI_Datatype type, int target, MPI_Aint offset, MPI_Win window,
                      Change change) {
  const bool remote = !is_me(target, window);
  void* word = address_at(target, offset, window);
  int bytes = 0;
  MPI_Type_size(type, &bytes);
  keep_order(target, window);
  if (remote) cross_the_network(target, window);
  std::memcpy(before, word, bytes);
  change(word, bytes);
  if (remote) cross_the_network(target, window);
  return MPI_SUCCESS;
}

}  // namespace

// SMPI lacks these two. There is one copy of a window, and no store is ever pending.
int MPI_Win_sync(MPI_Win /*window*/) { return MPI_SUCCESS; }

int MPI_Win_get_attr(MPI_Win window, int key, void* value, int* known) {
  static int model = MPI_WIN_UNIFIED;
  if (key != MPI_WIN_MODEL) return require(PMPI_Win_get_attr(window, key, value, known));
  *static_cast<int**>(value) = &model;
  *known = 1;
  return MPI_SUCCESS;
}

// SMPI's own gives every rank the first rank's address. Any window can be queried.
int MPI_Win_allocate_shared(MPI_Aint bytes, int unit, MPI_Info info, MPI_Comm node, void* base,
                            MPI_Win* window) {
  return MPI_Win_allocate(bytes, unit, info, node, base, window);
}

// SMPI's shared locks cost the cube of the rank count to simulate. A fence opens the same epoch for it, and
// WindowHandle locks and unlocks on all ranks together.
int MPI_Win_lock_all(int /*assertions*/, MPI_Win window) { return MPI_Win_fence(MPI_MODE_NOPRECEDE, window); }

int MPI_Win_unlock_all(MPI_Win window) { return MPI_Win_fence(MPI_MODE_NOSUCCEED, window); }

int MPI_Win_fence(int assertions, MPI_Win window) {
  MPI_Win_flush_local_all(window);
  return require(PMPI_Win_fence(assertions, window));
}

int MPI_Put(const void* from, int count, MPI_Datatype type, int target, MPI_Aint offset, int its_count,
            MPI_Datatype its_type, MPI_Win window) {
  nic::transfer(nic::Way::put, nic::bytes_of(count, type), target, window);
  return require(PMPI_Put(from, count, type, target, offset, its_count, its_type, window));
}

int MPI_Rget(void* into, int count, MPI_Datatype type, int target, MPI_Aint offset, int its_count,
             MPI_Datatype its_type, MPI_Win window, MPI_Request* request) {
  nic::transfer(nic::Way::get, nic::bytes_of(count, type), target, window);
  return require(PMPI_Rget(into, count, type, target, offset, its_count, its_type, window, request));
}

int MPI_Get(void* into, int count, MPI_Datatype type, int target, MPI_Aint offset, int its_count,
            MPI_Datatype its_type, MPI_Win window) {
  constexpr size_t kMostPerTarget = 64;  // SimGrid searches all that are unfinished whenever one ends
  std::vector<MPI_Request>& gets = unfinished[window][target];
  if (gets.size() >= kMostPerTarget) MPI_Wait(&gets[gets.size() - kMostPerTarget], MPI_STATUS_IGNORE);
  return MPI_Rget(into, count, type, target, offset, its_count, its_type, window, &gets.emplace_back());
}

// A put is complete at its origin at once, since SMPI copies it. An accumulate is completed at its target:
// SMPI can deadlock if that is left to a later flush.
int MPI_Win_flush_local(int target, MPI_Win window) {
  auto gets = unfinished[window].extract(target);
  if (!gets) return replacing.erase({window, target}) != 0 ? MPI_Win_flush(target, window) : MPI_SUCCESS;
  MPI_Waitall(static_cast<int>(gets.mapped().size()), gets.mapped().data(), MPI_STATUSES_IGNORE);
  return MPI_Win_flush(target, window);  // or their other halves would pile up at the target
}

int MPI_Win_flush_local_all(MPI_Win window) {
  while (!unfinished[window].empty()) MPI_Win_flush_local(unfinished[window].begin()->first, window);
  return MPI_SUCCESS;
}

// A rank's calls on itself are complete at once. SMPI would wait for all that is on its way there.
int MPI_Win_flush(int target, MPI_Win window) {
  replacing.erase({window, target});
  MPI_Win_flush_local(target, window);
  return is_me(target, window) ? MPI_SUCCESS : require(PMPI_Win_flush(target, window));
}

int MPI_Win_flush_all(MPI_Win window) {
  MPI_Win_flush_local_all(window);
  return require(PMPI_Win_flush_all(window));
}

int MPI_Win_unlock(int target, MPI_Win window) {
  MPI_Win_flush_local(target, window);
  return require(PMPI_Win_unlock(target, window));
}

int MPI_Win_complete(MPI_Win window) {
  MPI_Win_flush_local_all(window);
  return require(PMPI_Win_complete(window));
}

int MPI_Fetch_and_op(const void* operand, void* before, MPI_Datatype type, int target, MPI_Aint offset,
                     MPI_Op operation, MPI_Win window) {
  return change_atomically(before, type, target, offset, window, [&](void* word, int bytes) {
    if (operation == MPI_REPLACE) {
      std::memcpy(word, operand, bytes);
    } else if (operation != MPI_NO_OP) {
      MPI_Reduce_local(operand, word, 1, type, operation);
    }
  });
}

int MPI_Compare_and_swap(const void* wanted, const void* expected, void* before, MPI_Datatype type,
                         int target, MPI_Aint offset, MPI_Win window) {
  return change_atomically(before, type, target, offset, window, [&](void* word, int bytes) {
    if (std::memcmp(word, expected, bytes) == 0) std::memcpy(word, wanted, bytes);
  });
}

// SMPI's own blocks until it has arrived. A put does not, and lands in one instant too.
int MPI_Accumulate(const void* operand, int count, MPI_Datatype type, int target, MPI_Aint offset,
                   int its_count, MPI_Datatype its_type, MPI_Op operation, MPI_Win window) {
  keep_order(target, window);
  if (operation != MPI_REPLACE)
    return require(
        PMPI_Accumulate(operand, count, type, target, offset, its_count, its_type, operation, window));
  replacing.emplace(window, target);
  return MPI_Put(operand, count, type, target, offset, its_count, its_type, window);
}
