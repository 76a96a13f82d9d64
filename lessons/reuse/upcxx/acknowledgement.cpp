// In every step, two ranks swap one word, and a flag says that it has arrived.
#include "support/upcxx.hpp"

int main(int argc, char** argv) {
  lesson::Reuse run(argc, argv);
  const int me = lesson::me, other = 1 - me;
  const auto inboxes = lesson::shared(2);
  const long* inbox = inboxes[me].local();
  const auto flags = lesson::shared(1), acks = lesson::shared(1);
  upcxx::atomic_domain<long>& atomics = lesson::atomics();

  for (const long step : run) {
    // lesson: begin
    const long slot = 0;
    while (atomics.load(acks[me], std::memory_order_acquire).wait() < step - 1) upcxx::progress();
    upcxx::rput(run.value(me, step), inboxes[other] + slot).wait();
    atomics.store(flags[other], step, std::memory_order_release).wait();
    while (atomics.load(flags[me], std::memory_order_acquire).wait() < step) upcxx::progress();
    run.check(run.read(&inbox[slot]), run.value(other, step), "its inbox");
    atomics.store(acks[other], step, std::memory_order_release).wait();
    // lesson: end
  }
  return run.finish();
}
