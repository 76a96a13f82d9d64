// In every step, two ranks swap one word, and a flag says that it has arrived.
#include "support/mpi.hpp"

void raise_flag(MPI_Win flags, int rank, long step) {
  MPI_Accumulate(&step, 1, MPI_LONG, rank, 0, 1, MPI_LONG, MPI_REPLACE, flags);
  MPI_Win_flush(rank, flags);
}

void await_flag(MPI_Win flags, long step) {
  for (long seen = -1; seen < step;) {
    MPI_Fetch_and_op(nullptr, &seen, MPI_LONG, lesson::me, 0, MPI_NO_OP, flags);
    MPI_Win_flush(lesson::me, flags);
  }
}

int main(int argc, char** argv) {
  lesson::Reuse run(argc, argv);
  const int me = lesson::me, other = 1 - me;
  const auto [inbox, window] = lesson::window(2);
  const MPI_Win flags = lesson::window(1).window;
  [[maybe_unused]] const MPI_Win acks = lesson::window(1).window;

  for (const long step : run) {
    // lesson: begin
    const long slot = 0;
    const long word = run.value(me, step);
    await_flag(acks, step - 1);
    MPI_Put(&word, 1, MPI_LONG, other, slot, 1, MPI_LONG, window);
    MPI_Win_flush(other, window);
    raise_flag(flags, other, step);
    await_flag(flags, step);
    MPI_Win_sync(window);
    run.check(run.read(&inbox[slot]), run.value(other, step), "its inbox");
    raise_flag(acks, other, step);
    // lesson: end
  }
  return run.finish();
}
