// In every step, two ranks swap one word, and a flag says that it has arrived.
#include "support/shmem.hpp"

int main(int argc, char** argv) {
  lesson::Reuse run(argc, argv);  // Calls shmem_init.
  const int me = lesson::me, other = 1 - me;
  long* inbox = static_cast<long*>(shmem_calloc(2, sizeof(long)));
  long* flag = static_cast<long*>(shmem_calloc(1, sizeof(long)));

  for (const long step : run) {
    // lesson: begin
    const long slot = step % 2;
    shmem_long_p(&inbox[slot], run.value(me, step), other);
    shmem_fence();
    shmem_long_atomic_set(flag, step, other);
    shmem_long_wait_until(flag, SHMEM_CMP_GE, step);
    run.check(run.read(&inbox[slot]), run.value(other, step), "its inbox");
    // lesson: end
  }
  return run.finish();
}
