// Two ranks take turns to send a word, and a flag that says it has arrived.
#include "support/upcxx.hpp"

int main(int argc, char** argv) {
  lesson::Ordering run(argc, argv);
  const int me = lesson::me, other = 1 - me;
  const auto inboxes = lesson::shared(run.slots());
  const long* inbox = inboxes[me].local();
  static long arrived = 0;

  for (const long step : run) {
    // lesson: begin
    if (step % 2 == me) {
      upcxx::rput(run.value(me, step), inboxes[other] + step,
                  upcxx::remote_cx::as_rpc([step] { arrived = step; }));
    } else {
      while (arrived < step) upcxx::progress();
      run.check(inbox[step], run.value(other, step), "its inbox");
    }
    // lesson: end
  }
  return run.finish();
}
