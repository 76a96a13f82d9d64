// Each rank puts its number into its right neighbour's shared segment.
//   upcxx ring-upcxx.cpp -o ring && upcxx-run -n 4 ./ring
#include <cstdio>
#include <upcxx/upcxx.hpp>

int main() {
  upcxx::init();
  const int me = upcxx::rank_me(), ranks = upcxx::rank_n();

  // Each rank allocates by itself, so the others must ask for its pointer.
  const upcxx::global_ptr<long> inbox = upcxx::new_<long>(0);
  const upcxx::dist_object<upcxx::global_ptr<long>> inboxes(inbox);
  const upcxx::global_ptr<long> right = inboxes.fetch((me + 1) % ranks).wait();

  upcxx::rput(long{me}, right).wait();
  upcxx::barrier();
  std::printf("Rank %d has %ld\n", me, *inbox.local());

  upcxx::delete_(inbox);
  upcxx::finalize();
}
