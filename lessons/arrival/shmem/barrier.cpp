// In every step, each rank of a ring hands one word to its right neighbour.
#include "support/shmem.hpp"

int main(int argc, char** argv) {
  lesson::Arrival run(argc, argv);  // Calls shmem_init.
  const int me = lesson::me, ranks = lesson::ranks;
  const int left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;
  long* inbox = static_cast<long*>(shmem_calloc(run.slots(), sizeof(long)));

  for (const long step : run) {
    // lesson: begin
    shmem_long_p(&inbox[step], run.compute(), right);
    shmem_barrier_all();
    run.check(inbox[step], run.value(left, step), "its inbox");
    // lesson: end
  }
  return run.finish();
}
