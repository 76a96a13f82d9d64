// In every step, each rank of a ring hands one word to its right neighbour.
#include "support/upcxx.hpp"

int main(int argc, char** argv) {
  lesson::Arrival run(argc, argv);
  const int me = lesson::me, ranks = lesson::ranks;
  const int left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;
  const auto inboxes = lesson::shared(run.slots());
  const long* inbox = inboxes[me].local();
  const auto flags = lesson::shared(1);
  [[maybe_unused]] upcxx::atomic_domain<long>& atomics = lesson::atomics();

  for (const long step : run) {
    // lesson: begin
    upcxx::rput(run.compute(), inboxes[right] + step).wait();
    atomics.store(flags[right], step, std::memory_order_release).wait();
    while (atomics.load(flags[me], std::memory_order_acquire).wait() < step) upcxx::progress();
    run.check(inbox[step], run.value(left, step), "its inbox");
    // lesson: end
  }
  return run.finish();
}
