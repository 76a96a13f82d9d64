// A token goes round the ring, and each rank adds one to it.
#include <assert.h>
#include <mpi.h>

int main(int argc, char** argv) {
  int me, ranks, token = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  // lesson: begin
  MPI_Request request = MPI_REQUEST_NULL;
  if (me != 0) MPI_Irecv(&token, 1, MPI_INT, me - 1, 0, MPI_COMM_WORLD, &request);
  ++token;
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Send(&token, 1, MPI_INT, (me + 1) % ranks, 0, MPI_COMM_WORLD);
  // lesson: end

  if (me == 0) {
    MPI_Recv(&token, 1, MPI_INT, ranks - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    assert(token == ranks);
  }
  return MPI_Finalize();
}
