// In every step, each rank of a ring hands one word to its right neighbour.
#include "support/shmem.hpp"

int main(int argc, char** argv) {
  lesson::Arrival run(argc, argv);
  const int me = lesson::me, ranks = lesson::ranks;
  const int left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;
  long* inbox = lesson::symmetric(run.slots());
  [[maybe_unused]] long* flag = lesson::symmetric(1);

  for (const long step : run) {
    // lesson: begin
    shmem_long_p(&inbox[step], run.compute(), right);
    shmem_barrier_all();
    run.check(inbox[step], run.value(left, step), "its inbox");
    // lesson: end
  }
  return run.finish();
}
