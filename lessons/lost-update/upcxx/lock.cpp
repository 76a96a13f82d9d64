// In every step, each rank claims the next place in a queue whose tail is on rank 0.
#include "support/upcxx.hpp"

int main(int argc, char** argv) {
  lesson::LostUpdate run(argc, argv);
  const upcxx::global_ptr<long> tail = lesson::shared(1)[0];
  [[maybe_unused]] const upcxx::global_ptr<long> lock = lesson::shared(1)[0];
  [[maybe_unused]] upcxx::atomic_domain<long>& atomics = lesson::atomics();

  for ([[maybe_unused]] const long step : run) {
    // lesson: begin
    while (atomics.compare_exchange(lock, 0, 1, std::memory_order_acquire).wait() != 0) upcxx::progress();
    const long place = upcxx::rget(tail).wait();
    upcxx::rput(place + 1, tail).wait();
    atomics.store(lock, 0, std::memory_order_release).wait();
    run.claim(place);
    // lesson: end
  }
  return run.finish();
}
