// In every step, each rank claims the next place in a queue whose tail is on rank 0.
#include "support/mpi.hpp"

int main(int argc, char** argv) {
  lesson::LostUpdate run(argc, argv);  // Calls MPI_Init.
  long* word;
  MPI_Win tail;
  MPI_Win_allocate(2 * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &word, &tail);
  MPI_Win_lock(MPI_LOCK_SHARED, lesson::me, 0, tail);  // A lock opens an epoch, and an unlock ends it.
  *word = 0;
  MPI_Win_unlock(lesson::me, tail);
  MPI_Barrier(MPI_COMM_WORLD);

  for ([[maybe_unused]] const long step : run) {
    // lesson: begin
    long place;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, tail);
    MPI_Get(&place, 1, MPI_LONG, 0, 0, 1, MPI_LONG, tail);
    MPI_Win_flush(0, tail);
    const long next = place + 1;
    MPI_Put(&next, 1, MPI_LONG, 0, 0, 1, MPI_LONG, tail);
    MPI_Win_unlock(0, tail);
    run.claim(place);
    // lesson: end
  }
  MPI_Win_free(&tail);
  return run.finish();
}
