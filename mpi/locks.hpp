// One lock on each rank.
#pragma once

#include <mpi.h>

#include <cstdint>

#include "common/clock.hpp"
#include "mpi/flags.hpp"
#include "mpi/words.hpp"

namespace pgasbench {

// MPI has no try-lock, so a lock is a word at its rank, taken by swapping. Compare-and-swap would do as
// well, but crashes Open MPI 4.1 on shared memory.
class Locks {
 public:
  Locks() : word_(1) {}

  bool try_lock(int rank) {
    uint64_t was = 0;
    MPI_Fetch_and_op(&kTaken, &was, MPI_UINT64_T, rank, 0, MPI_REPLACE, word_);
    MPI_Win_flush(rank, word_);
    return was == kFree;
  }

  void lock(int rank) {
    while (!try_lock(rank)) {
      enter_library();  // the holder may be waiting for this rank
      idle();
    }
  }

  // Completes nothing else: finish what the lock protects first.
  void unlock(int rank) { write_word(word_, rank, 0, kFree); }

 private:
  static constexpr uint64_t kFree = 0;
  static constexpr uint64_t kTaken = 1;

  Words word_;
};

}  // namespace pgasbench
