// Uses of MPI that no shipped variant makes, through the calls that simgrid/ replaces. Rank 0 prints what it
// found.

#include <mpi.h>

#include <cstdio>
#include <vector>

#include "simgrid/noise.cpp"
#include "simgrid/one_sided.cpp"
#include "simgrid/two_sided.cpp"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  constexpr int kLong = 100'000;
  int* words = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(kLong * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &words, &window);
  words[0] = 0;
  words[1] = 100 + rank;
  MPI_Barrier(MPI_COMM_WORLD);

  int got = 0;
  MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
  MPI_Get(&got, 1, MPI_INT, 1, 1, 1, MPI_INT, window);
  MPI_Win_unlock(1, window);
  const int after_unlock = got;

  MPI_Win_lock_all(0, window);
  const int free = 0;
  const int taken = 1;
  int before = 0;
  MPI_Compare_and_swap(&taken, &free, &before, MPI_INT, 0, 0, window);
  MPI_Win_flush(0, window);
  int winners = before == free ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &winners, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  int after_replacing = 0;
  if (rank == 0) {
    const std::vector<int> sevens(kLong, 7);
    MPI_Accumulate(sevens.data(), kLong, MPI_INT, 2, 0, kLong, MPI_INT, MPI_REPLACE, window);
    MPI_Fetch_and_op(&free, &after_replacing, MPI_INT, 2, 1, MPI_NO_OP, window);
    MPI_Win_flush(2, window);
    std::printf("%d %d %d\n", after_unlock, winners, after_replacing);
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  return MPI_Finalize();
}
