// In every step, each rank of a ring takes a word from its left neighbour and gives one to its right.
#include "support/mpi.hpp"

int main(int argc, char** argv) {
  lesson::Deadlock run(argc, argv);  // Calls MPI_Init.
  const int me = lesson::me, ranks = lesson::ranks;
  const int left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;

  for (const long step : run) {
    // lesson: begin
    const long word = run.value(me, step);
    long inbox = 0;
    MPI_Recv(&inbox, 1, MPI_LONG, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&word, 1, MPI_LONG, right, 0, MPI_COMM_WORLD);
    run.check(inbox, run.value(left, step), "its inbox");
    // lesson: end
  }
  return run.finish();
}
