// Two ranks take turns to send a word, and a flag that says it has arrived.
#include "support/upcxx.hpp"

int main(int argc, char** argv) {
  lesson::Ordering run(argc, argv);
  const int me = lesson::me, other = 1 - me;
  const auto inboxes = lesson::shared(run.slots());
  const long* inbox = inboxes[me].local();
  const auto flags = lesson::shared(1);
  upcxx::atomic_domain<long>& atomics = lesson::atomics();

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
  return run.finish();
}
