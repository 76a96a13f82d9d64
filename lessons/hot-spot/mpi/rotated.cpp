// In every step, each rank reads one word from every rank.
#include "support/mpi.hpp"

int main(int argc, char** argv) {
  lesson::HotSpot run(argc, argv);
  const int me = lesson::me, ranks = lesson::ranks;
  const auto [word, window] = lesson::window(1);
  *word = run.value(me, 1);

  for ([[maybe_unused]] const long step : run) {
    // lesson: begin
    std::vector<long> words(ranks);
    for (int turn = 0; turn < ranks; ++turn) {
      const int source = (me + turn) % ranks;
      MPI_Get(&words[source], 1, MPI_LONG, source, 0, 1, MPI_LONG, window);
      MPI_Win_flush_local(source, window);
    }
    run.check_all(words);
    // lesson: end
  }
  return run.finish();
}
