// Two ranks take turns to send a word from a buffer that has other uses too.
#include "support/mpi.hpp"

int main(int argc, char** argv) {
  lesson::Completion run(argc, argv);
  const int me = lesson::me, other = 1 - me;
  const auto [inbox, window] = lesson::window(run.slots());
  long buffer;

  for (const long step : run) {
    // lesson: begin
    const bool sending = step % 2 == me;
    buffer = run.value(me, step);
    if (sending) {
      MPI_Put(&buffer, 1, MPI_LONG, other, step, 1, MPI_LONG, window);
      MPI_Win_flush(other, window);
      buffer = -1;  // The buffer's next use.
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(window);
    if (!sending) run.check(inbox[step], run.value(other, step), "its inbox");
    // lesson: end
  }
  return run.finish();
}
