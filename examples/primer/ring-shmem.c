// Each PE puts its number into its right neighbour's symmetric memory.
//   oshcc ring-shmem.c -o ring && oshrun -n 4 ./ring
#include <shmem.h>
#include <stdio.h>

int main(void) {
  shmem_init();
  const int me = shmem_my_pe(), pes = shmem_n_pes();

  long* inbox = shmem_malloc(sizeof(long));  // All PEs make the call, with the same size.

  shmem_long_p(inbox, me, (me + 1) % pes);  // The local address names the remote word.
  shmem_barrier_all();
  printf("PE %d has %ld\n", me, *inbox);

  shmem_free(inbox);
  shmem_finalize();
  return 0;
}
