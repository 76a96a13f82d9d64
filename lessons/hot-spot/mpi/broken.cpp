// In every step, each rank reads one word from every rank.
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
  lesson::HotSpot run(argc, argv);  // Calls MPI_Init.
  const int me = lesson::me, ranks = lesson::ranks;
  long* word;
  const MPI_Win window = open_window(2, &word);
  *word = run.value(me, 1);
  MPI_Win_sync(window);
  MPI_Barrier(MPI_COMM_WORLD);

  for ([[maybe_unused]] const long step : run) {
    // lesson: begin
    std::vector<long> words(ranks);
    for (int turn = 0; turn < ranks; ++turn) {
      const int source = turn;
      MPI_Get(&words[source], 1, MPI_LONG, source, 0, 1, MPI_LONG, window);
      MPI_Win_flush_local(source, window);
    }
    run.check_all(words);
    // lesson: end
  }
  close_window(window);
  return run.finish();
}
