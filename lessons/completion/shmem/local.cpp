// Two ranks take turns to send a word from a buffer that has other uses too.
#include "support/shmem.hpp"

int main(int argc, char** argv) {
  long buffer;
  lesson::Completion run(argc, argv, buffer);  // Calls shmem_init.
  const int me = lesson::me, other = 1 - me;
  long* inbox = static_cast<long*>(shmem_calloc(run.slots(), sizeof(long)));

  for (const long step : run) {
    // lesson: begin
    const bool sending = step % 2 == me;
    buffer = run.value(me, step);
    if (sending) {
      shmem_long_put(&inbox[step], &buffer, 1, other);
      buffer = -1;  // The buffer's next use. Keep this line.
      shmem_quiet();
    }
    shmem_sync_all();
    if (!sending) run.check(inbox[step], run.value(other, step), "its inbox");
    // lesson: end
  }
  return run.finish();
}
