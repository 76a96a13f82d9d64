// In every step, each rank of a ring takes a word from its left neighbour and gives one to its right.
#include "support/shmem.hpp"

int main(int argc, char** argv) {
  lesson::Deadlock run(argc, argv);  // Calls shmem_init.
  const int me = lesson::me, ranks = lesson::ranks;
  const int left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;
  long* inbox = static_cast<long*>(shmem_calloc(run.slots(), sizeof(long)));
  long* flag = static_cast<long*>(shmem_calloc(1, sizeof(long)));

  for (const long step : run) {
    // lesson: begin
    shmem_long_wait_until(flag, SHMEM_CMP_GE, step);
    shmem_long_p(&inbox[step], run.value(me, step), right);
    shmem_fence();
    shmem_long_atomic_set(flag, step, right);
    run.check(inbox[step], run.value(left, step), "its inbox");
    // lesson: end
  }
  return run.finish();
}
