// Two ranks take turns to send a word, and a flag that says it has arrived.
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
  lesson::Ordering run(argc, argv);  // Calls upcxx::init.
  const int me = lesson::me, other = 1 - me;
  const auto inboxes = share(run.slots());
  const long* inbox = inboxes[me].local();
  const auto flags = share(1);
  upcxx::atomic_domain<long> atomics({upcxx::atomic_op::load, upcxx::atomic_op::store});

  for (const long step : run) {
    // lesson: begin
    if (step % 2 == me) {
      const upcxx::future<> landed = upcxx::rput(run.value(me, step), inboxes[other] + step);
      landed.wait();
      atomics.store(flags[other], step, std::memory_order_release).wait();
    } else {
      while (atomics.load(flags[me], std::memory_order_acquire).wait() < step) upcxx::progress();
      run.check(inbox[step], run.value(other, step), "its inbox");
    }
    // lesson: end
  }
  atomics.destroy();
  return run.finish();
}
