// Two ranks take turns to send a word from a buffer that has other uses too.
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
  long buffer;
  lesson::Completion run(argc, argv, buffer);  // Calls upcxx::init.
  const int me = lesson::me, other = 1 - me;
  const auto inboxes = share(run.slots());
  const long* inbox = inboxes[me].local();

  for (const long step : run) {
    // lesson: begin
    const bool sending = step % 2 == me;
    buffer = run.value(me, step);
    if (sending) {
      upcxx::rput(&buffer, inboxes[other] + step, 1);
      buffer = -1;  // The buffer's next use. Keep this line.
    }
    upcxx::barrier();
    if (!sending) run.check(inbox[step], run.value(other, step), "its inbox");
    // lesson: end
  }
  return run.finish();
}
