// Point-to-point signals: a word per peer, which that peer sets to the number of its step.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <upcxx/upcxx.hpp>

#include "common/clock.hpp"
#include "common/peer.hpp"
#include "upcxx/atomics.hpp"

namespace pgasbench {

// A flag releases this rank's own stores, but completes no rput: wait for those before raising it.
class Flags {
 public:
  template <class Peers>
  explicit Flags(const Peers& peers)
      : words_(std::size(peers), peers, {upcxx::atomic_op::load, upcxx::atomic_op::store}) {}

  ~Flags() { raised_.wait(); }

  // Returns without waiting for the stores. Nothing in UPC++ is ordered, so those of the step before
  // must be complete first, or a flag could fall back.
  template <class Peers>
  void raise_all(const Peers& peers, uint64_t step) {
    raised_.wait();
    upcxx::promise<> stores;
    for (const Peer& peer : peers)
      words_->store(words_.at(peer.rank, peer.my_slot), step, std::memory_order_release,
                    upcxx::operation_cx::as_promise(stores));
    raised_ = stores.finalize();
  }

  void raise(const Peer& peer, uint64_t step) { raise_all(std::array{peer}, step); }

  // The peer may be a step ahead already, hence "at least". Returns the flag's value.
  uint64_t wait_for(const Peer& peer, uint64_t step) {
    for (;; idle()) {
      const uint64_t value =
          words_->load(words_.at(upcxx::rank_me(), peer.slot), std::memory_order_acquire).wait();
      if (value >= step) return value;
      upcxx::progress();
    }
  }

 private:
  Atomics words_;
  upcxx::future<> raised_ = upcxx::make_future();
};

}  // namespace pgasbench
