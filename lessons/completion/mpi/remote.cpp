// Two ranks take turns to send a word from a buffer that has other uses too.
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
  long buffer;
  lesson::Completion run(argc, argv, buffer);  // Calls MPI_Init.
  const int me = lesson::me, other = 1 - me;
  long* inbox;
  const MPI_Win window = open_window(run.slots(), &inbox);

  for (const long step : run) {
    // lesson: begin
    const bool sending = step % 2 == me;
    buffer = run.value(me, step);
    if (sending) {
      MPI_Put(&buffer, 1, MPI_LONG, other, step, 1, MPI_LONG, window);
      MPI_Win_flush(other, window);
      buffer = -1;  // The buffer's next use. Keep this line.
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(window);
    if (!sending) run.check(inbox[step], run.value(other, step), "its inbox");
    // lesson: end
  }
  close_window(window);
  return run.finish();
}
