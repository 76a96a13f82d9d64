// Two ranks take turns to raise each other's flag.
#include "support/mpi.hpp"

// Zeroed words on every rank, and an epoch in which every rank may reach them.
MPI_Win open_window(long count, long** words) {
  MPI_Win window;
  MPI_Win_allocate(count * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, words, &window);
  MPI_Win_lock_all(0, window);
  std::fill_n(*words, count, 0);
  MPI_Win_sync(window);
  MPI_Barrier(MPI_COMM_WORLD);
  return window;
}

void close_window(MPI_Win window) {
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

int main(int argc, char** argv) {
  lesson::Progress run(argc, argv);  // Calls MPI_Init.
  run.imitate_software_transport();
  const int me = lesson::me, other = 1 - me;
  long* words;
  const MPI_Win flags = open_window(2, &words);
  const volatile long* flag = words;

  for (const long step : run) {
    // lesson: begin
    if (step % 2 == me) {
      MPI_Accumulate(&step, 1, MPI_LONG, other, 0, 1, MPI_LONG, MPI_REPLACE, flags);
      MPI_Win_flush(other, flags);
    } else {
      for (long seen = 0; seen < step;) {
        seen = *flag;
      }
    }
    // lesson: end
  }
  close_window(flags);
  return run.finish();
}
