// In every step, each rank of a ring hands one word to its right neighbour.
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
  lesson::Arrival run(argc, argv);  // Calls MPI_Init.
  const int me = lesson::me, ranks = lesson::ranks;
  const int left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;
  long* inbox;
  const MPI_Win window = open_window(run.slots(), &inbox);

  for (const long step : run) {
    // lesson: begin
    const long word = run.compute();
    MPI_Put(&word, 1, MPI_LONG, right, step, 1, MPI_LONG, window);
    MPI_Win_flush(right, window);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(window);
    run.check(inbox[step], run.value(left, step), "its inbox");
    // lesson: end
  }
  close_window(window);
  return run.finish();
}
