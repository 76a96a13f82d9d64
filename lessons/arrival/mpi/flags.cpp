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
    MPI_Accumulate(&step, 1, MPI_LONG, right, 0, 1, MPI_LONG, MPI_REPLACE, flags);
    MPI_Win_flush(right, flags);
    for (long seen = 0; seen < step;) {
      MPI_Fetch_and_op(nullptr, &seen, MPI_LONG, me, 0, MPI_NO_OP, flags);
      MPI_Win_flush(me, flags);
    }
    MPI_Win_sync(window);
    run.check(inbox[step], run.value(left, step), "its inbox");
    // lesson: end
  }
  return run.finish();
}
