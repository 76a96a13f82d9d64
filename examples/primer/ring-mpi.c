// Each rank puts its number into its right neighbour's window.
//   mpicc ring-mpi.c -o ring && mpiexec -n 4 ./ring
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int me, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  long* inbox;  // This rank's part of the window. All ranks make the call.
  MPI_Win window;
  MPI_Win_allocate(2 * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &inbox, &window);

  const long word = me;
  MPI_Win_fence(0, window);  // Opens an epoch.
  MPI_Put(&word, 1, MPI_LONG, (me + 1) % ranks, 0, 1, MPI_LONG, window);
  MPI_Win_fence(0, window);  // Closes it.
  printf("Rank %d has %ld\n", me, inbox[0]);

  MPI_Win_free(&window);
  MPI_Finalize();
  return 0;
}
