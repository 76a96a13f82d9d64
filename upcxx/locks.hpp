// One lock on each rank.
#pragma once

#include <atomic>
#include <cstdint>
#include <upcxx/upcxx.hpp>

#include "common/clock.hpp"
#include "upcxx/atomics.hpp"

namespace pgasbench {

// UPC++ has no locks, so a lock is a word at its rank.
class Locks {
 public:
  template <class Peers>
  explicit Locks(const Peers& peers)
      : word_(1, peers, {upcxx::atomic_op::compare_exchange, upcxx::atomic_op::store}) {}

  bool try_lock(int rank) {
    return word_->compare_exchange(word_.at(rank, 0), kFree, kTaken, std::memory_order_acquire).wait() ==
           kFree;
  }

  void lock(int rank) {
    while (!try_lock(rank)) {
      upcxx::progress();  // the holder may be waiting for this rank
      idle();
    }
  }

  // Completes nothing else: finish what the lock protects first.
  void unlock(int rank) { word_->store(word_.at(rank, 0), kFree, std::memory_order_release).wait(); }

 private:
  static constexpr uint64_t kFree = 0;
  static constexpr uint64_t kTaken = 1;

  Atomics word_;
};

}  // namespace pgasbench
