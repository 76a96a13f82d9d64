// In every step, each rank claims the next place in a queue whose tail is on rank 0.
#include "support/shmem.hpp"

int main(int argc, char** argv) {
  lesson::LostUpdate run(argc, argv);  // Calls shmem_init.
  long* tail = static_cast<long*>(shmem_calloc(1, sizeof(long)));

  for ([[maybe_unused]] const long step : run) {
    // lesson: begin
    const long place = shmem_long_atomic_fetch_add(tail, 1, 0);
    run.claim(place);
    // lesson: end
  }
  return run.finish();
}
