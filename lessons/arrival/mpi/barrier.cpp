// In every step, each rank of a ring hands one word to its right neighbour.
#include "support/mpi.hpp"

int main(int argc, char** argv) {
  lesson::Arrival run(argc, argv);
  const int me = lesson::me, ranks = lesson::ranks;
  const int left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;
  const auto [inbox, window] = lesson::window(run.slots());
  [[maybe_unused]] const MPI_Win flags = lesson::window(1).window;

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
  return run.finish();
}
