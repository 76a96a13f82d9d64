// Two ranks take turns to raise each other's flag.
#include "support/shmem.hpp"

int main(int argc, char** argv) {
  lesson::Progress run(argc, argv);  // Calls shmem_init.
  run.imitate_software_transport();
  const int me = lesson::me, other = 1 - me;
  long* flag = static_cast<long*>(shmem_calloc(1, sizeof(long)));

  for (const long step : run) {
    // lesson: begin
    if (step % 2 == me) {
      shmem_long_atomic_set(flag, step, other);
    } else {
      while (*static_cast<volatile long*>(flag) < step) continue;
    }
    // lesson: end
  }
  return run.finish();
}
