// Two ranks take turns to raise each other's flag.
#include "support/mpi.hpp"

int main(int argc, char** argv) {
  lesson::Progress run(argc, argv);
  run.imitate_software_transport();
  const int me = lesson::me, other = 1 - me;
  const auto [words, flags] = lesson::window(1);
  [[maybe_unused]] const volatile long* flag = words;

  for (const long step : run) {
    // lesson: begin
    if (step % 2 == me) {
      MPI_Accumulate(&step, 1, MPI_LONG, other, 0, 1, MPI_LONG, MPI_REPLACE, flags);
      MPI_Win_flush(other, flags);
    } else {
      for (long seen = 0; seen < step;) {
        seen = *flag;
      }
    }
    // lesson: end
  }
  return run.finish();
}
