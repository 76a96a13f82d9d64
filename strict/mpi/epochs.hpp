// Fences, post-start-complete-wait, locks and flushes.
#pragma once

#include <mpi.h>

#include "strict/mpi/windows.hpp"

namespace strict::mpi {

constexpr uint64_t kPosted = 1;
constexpr uint64_t kCompleted = 2;

// The locks on this rank's part of each window: the number of shared ones, or -1 for an exclusive one.
inline std::map<RegionId, int> holders;

inline bool contains(const Ranks& all, int rank) {
  return std::find(all.begin(), all.end(), rank) != all.end();
}

// Waits until an epoch that this rank has opened is open at its target too.
inline void reach(Window& window, int rank) {
  if (window.reached.count(rank) != 0) return;
  if (contains(window.accessed, rank)) {
    take({window.id + kPosted, rank});
  } else if (window.locks.count(rank) == 0) {
    return;
  } else if (const Lock lock = window.locks.at(rank); lock.checks) {
    const auto acquire = [id = window.id, exclusive = lock.kind == MPI_LOCK_EXCLUSIVE] {
      int& held_by = holders[id];
      if (held_by < 0 || (exclusive && held_by > 0)) return false;
      held_by = exclusive ? -1 : held_by + 1;
      return true;
    };
    await([=] { return "the window's lock at " + name_rank(rank); },
          [&] { return value_of<bool>(run_on_rank(rank, acquire)); }, rank);
    acquire_from(rank, window.id + MPI_LOCK_EXCLUSIVE);
    if (lock.kind == MPI_LOCK_EXCLUSIVE) acquire_from(rank, window.id + MPI_LOCK_SHARED);
  }
  window.reached.insert(rank);
  for (const Held& each :
       held([&](const Transfer& any) { return any.scope == window.id && any.target.rank == rank; })) {
    each->may_start = true;
    each->begun.join(clock_now());
    each->begun[me] = each->started;
  }
}

// A library may put that off until it has something to complete.
inline void open_epoch(Window& window, int rank) {
  if (rank == me || window.views || schedule().landing != Landing::late) reach(window, rank);
}

inline Filter to_ranks(const Window& window, const Ranks& targets) {
  return [id = window.id, targets](const Transfer& each) {
    return each.scope == id && contains(targets, each.target.rank);
  };
}

inline void reach_those_with_work(Window& window, const Ranks& targets) {
  for (const Held& each : held(to_ranks(window, targets))) reach(window, each->target.rank);
}

inline void require_locks(const Window& window, const Ranks& targets) {
  for (const int rank : targets)
    if (window.locks.count(rank) == 0) misuse("outside a lock epoch");
}

inline Ranks locked(const Window& window) {
  Ranks all;
  for (const auto& entry : window.locks) all.push_back(entry.first);
  if (all.empty()) misuse("outside a lock epoch");
  return all;
}

inline Ranks one(const Window& window, int member) {
  return member == MPI_PROC_NULL ? Ranks{} : Ranks{window.group.rank_of(member)};
}

inline int lock(Window& window, const Ranks& targets, int kind, int assertions) {
  for (const int rank : targets) {
    if (!window.locks.emplace(rank, Lock{kind, (assertions & MPI_MODE_NOCHECK) == 0}).second)
      misuse("inside another lock epoch");
    open_epoch(window, rank);
  }
  refresh_region(window.id);
  point();
  return MPI_SUCCESS;
}

inline int flush(Window& window, const Ranks& targets) {
  require_locks(window, targets);
  for (const int rank : targets) reach(window, rank);
  complete(to_ranks(window, targets));
  return MPI_SUCCESS;
}

inline int flush_locally(Window& window, const Ranks& targets) {
  require_locks(window, targets);
  reach_those_with_work(window, targets);
  for (const Held& each : held(to_ranks(window, targets))) complete_locally(each);
  return MPI_SUCCESS;
}

inline int unlock(Window& window, const Ranks& targets) {
  require_locks(window, targets);
  reach_those_with_work(window, targets);
  complete(to_ranks(window, targets));
  sync_region(window.id);
  for (const int rank : targets) {
    const Lock lock = window.locks.extract(rank).mapped();
    if (window.reached.erase(rank) == 0 || !lock.checks) continue;
    release_to(rank, window.id + lock.kind);
    run_on_rank(rank, [id = window.id] { holders[id] = std::max(holders[id] - 1, 0); });
    wake(rank);
  }
  give_way();
  return MPI_SUCCESS;
}

inline int end_exposure(Window& window) {
  for (const int rank : std::exchange(window.exposed, {})) take({window.id + kCompleted, rank});
  sync_region(window.id);
  point();
  return MPI_SUCCESS;
}

}  // namespace strict::mpi

#define STRICT_ON_WINDOW(name, action, ...) \
  int name(__VA_ARGS__) {                   \
    STRICT_ENTER;                           \
    Window& window = known_window(handle);  \
    return action;                          \
  }

STRICT_ON_WINDOW(MPI_Win_lock, lock(window, one(window, member), kind, assertions), int kind, int member,
                 int assertions, MPI_Win handle)
STRICT_ON_WINDOW(MPI_Win_lock_all, lock(window, window.group.members, MPI_LOCK_SHARED, assertions),
                 int assertions, MPI_Win handle)
STRICT_ON_WINDOW(MPI_Win_unlock, unlock(window, one(window, member)), int member, MPI_Win handle)
STRICT_ON_WINDOW(MPI_Win_unlock_all, unlock(window, window.group.members), MPI_Win handle)
STRICT_ON_WINDOW(MPI_Win_flush, flush(window, one(window, member)), int member, MPI_Win handle)
STRICT_ON_WINDOW(MPI_Win_flush_all, flush(window, locked(window)), MPI_Win handle)
STRICT_ON_WINDOW(MPI_Win_flush_local, flush_locally(window, one(window, member)), int member, MPI_Win handle)
STRICT_ON_WINDOW(MPI_Win_flush_local_all, flush_locally(window, locked(window)), MPI_Win handle)
STRICT_ON_WINDOW(MPI_Win_wait, end_exposure(window), MPI_Win handle)

int MPI_Win_sync(MPI_Win handle) {
  STRICT_ENTER;
  note_poll(me, current_call().site());
  sync_region(known_window(handle).id);
  return MPI_SUCCESS;
}

int MPI_Win_fence(int assertions, MPI_Win handle) {
  STRICT_ENTER;
  Window& window = known_window(handle);
  if (!window.locks.empty() || !window.accessed.empty()) misuse("inside another epoch");
  const Filter all = to_ranks(window, window.group.members);
  if ((assertions & MPI_MODE_NOPRECEDE) != 0 && !held(all).empty()) misuse("with MPI_MODE_NOPRECEDE");
  complete(all);
  sync_region(window.id);
  window.promises = meet(window.group.members, window.group.topic, bytes_of(assertions));
  sync_region(window.id);
  window.fenced = (assertions & MPI_MODE_NOSUCCEED) == 0;
  point();
  return MPI_SUCCESS;
}

int MPI_Win_post(MPI_Group origins, int /*assertions*/, MPI_Win handle) {
  STRICT_ENTER;
  Window& window = known_window(handle);
  if (!window.exposed.empty()) misuse("before it had ended its last exposure");
  sync_region(window.id);
  window.exposed = ranks_in(origins);
  for (const int rank : window.exposed) post(rank, {window.id + kPosted, me});
  point();
  return MPI_SUCCESS;
}

int MPI_Win_start(MPI_Group targets, int assertions, MPI_Win handle) {
  STRICT_ENTER;
  Window& window = known_window(handle);
  if (!window.accessed.empty()) misuse("before it had completed its last access");
  window.accessed = ranks_in(targets);
  for (const int rank : window.accessed) {
    if ((assertions & MPI_MODE_NOCHECK) != 0 && !has_mail({window.id + kPosted, rank}))
      misuse("with MPI_MODE_NOCHECK before " + name_rank(rank) + " had posted");
    open_epoch(window, rank);
  }
  if (window.views) sync_region(window.id);
  return MPI_SUCCESS;
}

int MPI_Win_complete(MPI_Win handle) {
  STRICT_ENTER;
  Window& window = known_window(handle);
  for (const int rank : window.accessed) reach(window, rank);
  complete(to_ranks(window, window.accessed));
  if (window.views) sync_region(window.id);
  for (const int rank : std::exchange(window.accessed, {})) {
    window.reached.erase(rank);
    post(rank, {window.id + kCompleted, me});
  }
  point();
  return MPI_SUCCESS;
}

int MPI_Win_test(MPI_Win handle, int* flag) {
  STRICT_ENTER;
  Window& window = known_window(handle);
  note_poll(me, current_call().site());
  *flag = std::all_of(window.exposed.begin(), window.exposed.end(), [&](int rank) {
    return has_mail({window.id + kCompleted, rank});
  });
  return *flag != 0 ? end_exposure(window) : MPI_SUCCESS;
}
