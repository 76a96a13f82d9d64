// Two ranks take turns to send a word from a buffer that has other uses too.
#include "support/upcxx.hpp"

int main(int argc, char** argv) {
  lesson::Completion run(argc, argv);
  const int me = lesson::me, other = 1 - me;
  const auto inboxes = lesson::shared(run.slots());
  const long* inbox = inboxes[me].local();
  long buffer;

  for (const long step : run) {
    // lesson: begin
    const bool sending = step % 2 == me;
    buffer = run.value(me, step);
    if (sending) {
      upcxx::rput(&buffer, inboxes[other] + step, 1);
      buffer = -1;  // The buffer's next use.
    }
    upcxx::barrier();
    if (!sending) run.check(inbox[step], run.value(other, step), "its inbox");
    // lesson: end
  }
  return run.finish();
}
