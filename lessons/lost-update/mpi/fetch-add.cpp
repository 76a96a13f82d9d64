// In every step, each rank claims the next place in a queue whose tail is on rank 0.
#include "support/mpi.hpp"

int main(int argc, char** argv) {
  lesson::LostUpdate run(argc, argv);
  const MPI_Win tail = lesson::unlocked_window(1).window;

  for ([[maybe_unused]] const long step : run) {
    // lesson: begin
    long place;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, tail);
    const long one = 1;
    MPI_Fetch_and_op(&one, &place, MPI_LONG, 0, 0, MPI_SUM, tail);
    MPI_Win_unlock(0, tail);
    run.claim(place);
    // lesson: end
  }
  return run.finish();
}
