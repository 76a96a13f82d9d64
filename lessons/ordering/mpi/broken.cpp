// Two ranks take turns to send a word, and a flag that says it has arrived.
#include "support/mpi.hpp"

void await_flag(MPI_Win flags, long step) {
  for (long seen = -1; seen < step;) {
    MPI_Fetch_and_op(nullptr, &seen, MPI_LONG, lesson::me, 0, MPI_NO_OP, flags);
    MPI_Win_flush(lesson::me, flags);
  }
}

int main(int argc, char** argv) {
  lesson::Ordering run(argc, argv);
  const int me = lesson::me, other = 1 - me;
  const auto [inbox, window] = lesson::window(run.slots());
  const MPI_Win flags = lesson::window(1).window;

  for (const long step : run) {
    // lesson: begin
    if (step % 2 == me) {
      const long word = run.value(me, step);
      MPI_Put(&word, 1, MPI_LONG, other, step, 1, MPI_LONG, window);
      MPI_Accumulate(&step, 1, MPI_LONG, other, 0, 1, MPI_LONG, MPI_REPLACE, flags);
      MPI_Win_flush(other, flags);
      MPI_Win_flush(other, window);
    } else {
      await_flag(flags, step);
      MPI_Win_sync(window);
      run.check(inbox[step], run.value(other, step), "its inbox");
    }
    // lesson: end
  }
  return run.finish();
}
