// In every step, each rank reads one word from every rank.
#include "support/shmem.hpp"

int main(int argc, char** argv) {
  lesson::HotSpot run(argc, argv);  // Calls shmem_init.
  const int me = lesson::me, ranks = lesson::ranks;
  long* word = static_cast<long*>(shmem_calloc(1, sizeof(long)));
  *word = run.value(me, 1);
  shmem_barrier_all();

  for ([[maybe_unused]] const long step : run) {
    // lesson: begin
    std::vector<long> words(ranks);
    for (int turn = 0; turn < ranks; ++turn) {
      const int source = turn;
      words[source] = shmem_long_g(word, source);
    }
    run.check_all(words);
    // lesson: end
  }
  return run.finish();
}
