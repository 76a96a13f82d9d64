// One lock on each rank.
#pragma once

#include <shmem.h>

#include <cstdint>

#include "common/clock.hpp"
#include "shmem/progress.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench {

// A lock is a word at its PE. The library's own locks have no target, and may all live on PE 0.
class Locks {
 public:
  Locks() : word_(1) {}

  bool try_lock(int rank) {
    return shmem_ulong_atomic_compare_swap(word_.data(), kFree, kTaken, rank) == kFree;
  }

  void lock(int rank) {
    while (!try_lock(rank)) {
      enter_library();  // the holder may be waiting for this rank
      idle();
    }
  }

  // Completes nothing else: finish what the lock protects first.
  void unlock(int rank) { shmem_ulong_atomic_swap(word_.data(), kFree, rank); }

 private:
  static constexpr uint64_t kFree = 0;
  static constexpr uint64_t kTaken = 1;

  Symmetric<uint64_t> word_;
};

}  // namespace pgasbench
