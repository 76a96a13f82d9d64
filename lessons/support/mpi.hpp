// MPI for the lessons: start-up, windows, and the wrappers through which a schedule sees the calls.
#pragma once

#include <mpi.h>

#include "support/lesson.hpp"

namespace lesson {

struct Window {
  long* words;
  MPI_Win window;
};

inline std::vector<MPI_Win> windows, open_windows;

// Zeroed words on every rank, for a program that takes its own locks.
inline Window unlocked_window(long count) {
  Window made;
  const long even_count = count + count % 2;  // Some MPICH releases misplace a window of odd length.
  MPI_Win_allocate(even_count * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &made.words,
                   &made.window);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, me, 0, made.window);
  std::fill_n(made.words, count, 0);
  MPI_Win_unlock(me, made.window);
  MPI_Barrier(MPI_COMM_WORLD);
  windows.push_back(made.window);
  return made;
}

// Zeroed words on every rank, inside MPI_Win_lock_all until the run ends.
inline Window window(long count) {
  const Window made = unlocked_window(count);
  MPI_Win_lock_all(0, made.window);
  open_windows.push_back(made.window);
  return made;
}

inline void runtime::start(int& argc, char**& argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

inline void runtime::stop() {
  for (MPI_Win window : open_windows) MPI_Win_unlock_all(window);
  for (MPI_Win& window : windows) MPI_Win_free(&window);
  MPI_Finalize();
}

inline long runtime::from_rank_0(long value) {
  MPI_Bcast(&value, 1, MPI_LONG, 0, MPI_COMM_WORLD);
  return value;
}

inline void runtime::barrier() {
  for (MPI_Win window : open_windows) MPI_Win_sync(window);
  MPI_Barrier(MPI_COMM_WORLD);
}

inline void runtime::serve() {
  int found;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

namespace shim {

inline std::vector<std::pair<int, MPI_Win>> unflushed_flags;

// Flags go first, so that they overtake the puts that the same flush completes.
inline void flush(int target) {
  for (const auto& [rank, window] : std::exchange(unflushed_flags, {})) MPI_Win_flush(rank, window);
  release(target);
}

inline void flag(int target, MPI_Win window) {
  before_flag(target);
  if (!held.empty()) unflushed_flags.emplace_back(target, window);
}

inline int put(const void* source, int count, MPI_Datatype type, int target, MPI_Aint offset,
               int target_count, MPI_Datatype target_type, MPI_Win window) {
  if (!holds_puts) return MPI_Put(source, count, type, target, offset, target_count, target_type, window);
  MPI_Aint lower_bound, extent;
  MPI_Type_get_extent(type, &lower_bound, &extent);
  const auto send = [=](const char* data) {
    MPI_Put(data, count, type, target, offset, target_count, target_type, window);
    MPI_Win_flush(target, window);
  };
  held.push_back({target, static_cast<const char*>(source), static_cast<std::size_t>(count * extent), send});
  return MPI_SUCCESS;
}

}  // namespace shim

inline void runtime::deliver() { shim::flush(shim::kEveryRank); }

}  // namespace lesson

#define MPI_Put(...) lesson::shim::put(__VA_ARGS__)
#define MPI_Get(into, count, type, source, ...) \
  (lesson::shim::before_get(source), MPI_Get(into, count, type, source, __VA_ARGS__))
#define MPI_Accumulate(from, count, type, target, offset, target_count, target_type, op, window) \
  (lesson::shim::flag(target, window),                                                           \
   MPI_Accumulate(from, count, type, target, offset, target_count, target_type, op, window))

#define MPI_Win_flush(target, window) (lesson::shim::flush(target), MPI_Win_flush(target, window))
#define MPI_Win_unlock(target, window) (lesson::shim::flush(target), MPI_Win_unlock(target, window))
#define MPI_Win_flush_all(window) (lesson::runtime::deliver(), MPI_Win_flush_all(window))
#define MPI_Win_unlock_all(window) (lesson::runtime::deliver(), MPI_Win_unlock_all(window))
#define MPI_Win_flush_local(target, window) \
  (lesson::shim::complete_locally(target), MPI_Win_flush_local(target, window))
#define MPI_Win_flush_local_all(window) (lesson::shim::complete_locally(), MPI_Win_flush_local_all(window))

#define MPI_Barrier(...) (lesson::shim::before_barrier(), MPI_Barrier(__VA_ARGS__))
#define MPI_Fetch_and_op(...) (lesson::poll(), MPI_Fetch_and_op(__VA_ARGS__))
#define MPI_Get_accumulate(...) (lesson::poll(), MPI_Get_accumulate(__VA_ARGS__))
#define MPI_Iprobe(...) (lesson::poll(), MPI_Iprobe(__VA_ARGS__))
#define MPI_Test(...) (lesson::poll(), MPI_Test(__VA_ARGS__))
#define MPI_Win_lock(kind, ...) \
  (lesson::Blocked((kind) == MPI_LOCK_EXCLUSIVE), MPI_Win_lock(kind, __VA_ARGS__))
#define MPI_Recv(...) (lesson::Blocked(), MPI_Recv(__VA_ARGS__))
#define MPI_Sendrecv(...) (lesson::Blocked(), MPI_Sendrecv(__VA_ARGS__))
#define MPI_Wait(...) (lesson::Blocked(), MPI_Wait(__VA_ARGS__))
#define MPI_Waitall(...) (lesson::Blocked(), MPI_Waitall(__VA_ARGS__))
