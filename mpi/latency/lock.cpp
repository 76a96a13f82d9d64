// Latency of taking and releasing a lock at the target.
//
// Arrival:  whatever is done inside the lock is complete before it is released.
// Reuse:    the release is complete before the next step.
// Progress: unless it is `busy`, the target waits inside the library for the batch to end.

#include <mpi.h>

#include "common/latency/latency.hpp"
#include "mpi/latency/word.hpp"
#include "mpi/locks.hpp"

namespace pgasbench::latency {

class Lock final : public OnWord {
 public:
  using OnWord::OnWord;

  uint64_t operate() override {
    if (!latency_.takes_lock()) return 0;
    locks_.lock(latency_.target);
    latency_.inside_lock();
    locks_.unlock(latency_.target);
    return 0;
  }

 private:
  Locks locks_;
};

const Register<Lock> lock_variant("lock");

}  // namespace pgasbench::latency
