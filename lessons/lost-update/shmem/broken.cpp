// In every step, each rank claims the next place in a queue whose tail is on rank 0.
#include "support/shmem.hpp"

int main(int argc, char** argv) {
  lesson::LostUpdate run(argc, argv);  // Calls shmem_init.
  long* tail = static_cast<long*>(shmem_calloc(1, sizeof(long)));

  for ([[maybe_unused]] const long step : run) {
    // lesson: begin
    const long place = shmem_long_g(tail, 0);
    shmem_long_p(tail, place + 1, 0);
    shmem_quiet();
    run.claim(place);
    // lesson: end
  }
  return run.finish();
}
