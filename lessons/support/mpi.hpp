// MPI for the lessons: start-up, and windows for a program that does not make its own.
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
  if (kOnLayer) return;
  int found;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

}  // namespace lesson
