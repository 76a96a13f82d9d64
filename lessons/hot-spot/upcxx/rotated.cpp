// In every step, each rank reads one word from every rank.
#include "support/upcxx.hpp"

// Zeroed words in every rank's shared segment. Element R points to rank R's.
std::vector<upcxx::global_ptr<long>> share(long count) {
  const upcxx::global_ptr<long> mine = upcxx::new_array<long>(count);
  std::fill_n(mine.local(), count, 0);
  std::vector<upcxx::global_ptr<long>> all;
  for (int rank = 0; rank < upcxx::rank_n(); ++rank) all.push_back(upcxx::broadcast(mine, rank).wait());
  return all;
}

int main(int argc, char** argv) {
  lesson::HotSpot run(argc, argv);  // Calls upcxx::init.
  const int me = lesson::me, ranks = lesson::ranks;
  const auto word = share(1);
  *word[me].local() = run.value(me, 1);
  upcxx::barrier();

  for ([[maybe_unused]] const long step : run) {
    // lesson: begin
    std::vector<long> words(ranks);
    for (int turn = 0; turn < ranks; ++turn) {
      const int source = (me + turn) % ranks;
      words[source] = upcxx::rget(word[source]).wait();
    }
    run.check_all(words);
    // lesson: end
  }
  return run.finish();
}
