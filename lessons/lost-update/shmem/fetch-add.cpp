// In every step, each rank claims the next place in a queue whose tail is on rank 0.
#include "support/shmem.hpp"

int main(int argc, char** argv) {
  lesson::LostUpdate run(argc, argv);
  long* tail = lesson::symmetric(1);
  [[maybe_unused]] long* lock = lesson::symmetric(1);

  for ([[maybe_unused]] const long step : run) {
    // lesson: begin
    const long place = shmem_long_atomic_fetch_add(tail, 1, 0);
    run.claim(place);
    // lesson: end
  }
  return run.finish();
}
