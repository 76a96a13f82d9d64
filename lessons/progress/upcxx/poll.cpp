// Two ranks take turns to raise each other's flag.
#include "support/upcxx.hpp"

int main(int argc, char** argv) {
  lesson::Progress run(argc, argv);  // Calls upcxx::init.
  const int me = lesson::me, other = 1 - me;
  static volatile long flag = 0;

  for (const long step : run) {
    // lesson: begin
    if (step % 2 == me) {
      upcxx::rpc_ff(other, [step] { flag = step; });
    } else {
      while (flag < step) upcxx::progress();
    }
    // lesson: end
  }
  return run.finish();
}
