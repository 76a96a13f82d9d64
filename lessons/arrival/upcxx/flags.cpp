// In every step, each rank of a ring hands one word to its right neighbour.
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
  lesson::Arrival run(argc, argv);  // Calls upcxx::init.
  const int me = lesson::me, ranks = lesson::ranks;
  const int left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;
  const auto inboxes = share(run.slots());
  const long* inbox = inboxes[me].local();
  const auto flags = share(1);
  upcxx::atomic_domain<long> atomics({upcxx::atomic_op::load, upcxx::atomic_op::store});

  for (const long step : run) {
    // lesson: begin
    upcxx::rput(run.compute(), inboxes[right] + step).wait();
    atomics.store(flags[right], step, std::memory_order_release).wait();
    while (atomics.load(flags[me], std::memory_order_acquire).wait() < step) upcxx::progress();
    run.check(inbox[step], run.value(left, step), "its inbox");
    // lesson: end
  }
  atomics.destroy();
  return run.finish();
}
