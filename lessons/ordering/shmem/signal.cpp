// Two ranks take turns to send a word, and a flag that says it has arrived.
#include "support/shmem.hpp"

int main(int argc, char** argv) {
  lesson::Ordering run(argc, argv);  // Calls shmem_init.
  const int me = lesson::me, other = 1 - me;
  long* inbox = static_cast<long*>(shmem_calloc(run.slots(), sizeof(long)));
  unsigned long* flag = static_cast<unsigned long*>(shmem_calloc(1, sizeof(long)));

  for (const long step : run) {
    // lesson: begin
    if (step % 2 == me) {
      const long word = run.value(me, step);
      shmem_putmem_signal(&inbox[step], &word, sizeof word, flag, step, SHMEM_SIGNAL_SET, other);
    } else {
      shmem_ulong_wait_until(flag, SHMEM_CMP_GE, step);
      run.check(inbox[step], run.value(other, step), "its inbox");
    }
    // lesson: end
  }
  return run.finish();
}
