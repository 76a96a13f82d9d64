// In every step, each rank reads one word from every rank.
#include "support/upcxx.hpp"

int main(int argc, char** argv) {
  lesson::HotSpot run(argc, argv);
  const int me = lesson::me, ranks = lesson::ranks;
  const auto word = lesson::shared(1);
  *word[me].local() = run.value(me, 1);

  for ([[maybe_unused]] const long step : run) {
    // lesson: begin
    std::vector<long> words(ranks);
    std::vector<int> order(ranks);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937_64(run.seed()));
    for (int turn = 0; turn < ranks; ++turn) {
      const int source = order[turn];
      words[source] = upcxx::rget(word[source]).wait();
    }
    run.check_all(words);
    // lesson: end
  }
  return run.finish();
}
