// Two ranks take turns to send a word, and a flag that says it has arrived.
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

void await_flag(MPI_Win flags, long step) {
  for (long seen = -1; seen < step;) {
    MPI_Fetch_and_op(nullptr, &seen, MPI_LONG, lesson::me, 0, MPI_NO_OP, flags);
    MPI_Win_flush(lesson::me, flags);
  }
}

int main(int argc, char** argv) {
  lesson::Ordering run(argc, argv);  // Calls MPI_Init.
  const int me = lesson::me, other = 1 - me;
  long* inbox;
  const MPI_Win window = open_window(run.slots(), &inbox);
  long* flag;
  const MPI_Win flags = open_window(2, &flag);

  for (const long step : run) {
    // lesson: begin
    if (step % 2 == me) {
      const long word = run.value(me, step);
      MPI_Put(&word, 1, MPI_LONG, other, step, 1, MPI_LONG, window);
      MPI_Win_flush(other, window);
      MPI_Accumulate(&step, 1, MPI_LONG, other, 0, 1, MPI_LONG, MPI_REPLACE, flags);
      MPI_Win_flush(other, flags);
    } else {
      await_flag(flags, step);
      MPI_Win_sync(window);
      run.check(inbox[step], run.value(other, step), "its inbox");
    }
    // lesson: end
  }
  close_window(window);
  close_window(flags);
  return run.finish();
}
