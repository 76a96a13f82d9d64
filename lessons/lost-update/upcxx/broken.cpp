// In every step, each rank claims the next place in a queue whose tail is on rank 0.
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
  lesson::LostUpdate run(argc, argv);  // Calls upcxx::init.
  const upcxx::global_ptr<long> tail = share(1)[0];

  for ([[maybe_unused]] const long step : run) {
    // lesson: begin
    const long place = upcxx::rget(tail).wait();
    upcxx::rput(place + 1, tail).wait();
    run.claim(place);
    // lesson: end
  }
  return run.finish();
}
