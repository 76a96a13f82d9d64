// Point-to-point signals: a word per peer, which that peer sets to the number of its step.
#pragma once

#include <shmem.h>

#include <atomic>
#include <cstdint>
#include <type_traits>

#include "common/peer.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench {

// OSHMEM 4 lacks the uint64 atomics of OpenSHMEM 1.4, so words go by their other name.
static_assert(std::is_same_v<uint64_t, unsigned long>);

// A flag orders nothing, not even against the flag of the step before: fence or quiet before raising it.
class Flags {
 public:
  explicit Flags(size_t slots) : words_(slots * kSpacing) {}

  void raise(const Peer& peer, uint64_t step) {
    std::atomic_thread_fence(std::memory_order_release);  // for loads and stores through shmem_ptr
    shmem_ulong_atomic_set(word(peer.my_slot), step, peer.rank);
  }

  template <class Peers>
  void raise_all(const Peers& peers, uint64_t step) {
    for (const Peer& peer : peers) raise(peer, step);
  }

  // The peer may be a step ahead already, hence "at least".
  void wait_for(const Peer& peer, uint64_t step) {
    shmem_ulong_wait_until(word(peer.slot), SHMEM_CMP_GE, step);
    std::atomic_thread_fence(std::memory_order_acquire);  // for loads through shmem_ptr
  }

  uint64_t* word(int slot) const { return words_ + slot * kSpacing; }

 private:
  static constexpr size_t kSpacing = kCacheLine / sizeof(uint64_t);

  Symmetric<uint64_t> words_;
};

}  // namespace pgasbench
