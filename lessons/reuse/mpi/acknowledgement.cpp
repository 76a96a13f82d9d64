// In every step, two ranks swap one word, and a flag says that it has arrived.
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
  lesson::Reuse run(argc, argv);  // Calls MPI_Init.
  const int me = lesson::me, other = 1 - me;
  long* inbox;
  const MPI_Win window = open_window(2, &inbox);
  long* flag;
  const MPI_Win flags = open_window(2, &flag);
  long* ack;
  const MPI_Win acks = open_window(2, &ack);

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
  close_window(window);
  close_window(flags);
  close_window(acks);
  return run.finish();
}
