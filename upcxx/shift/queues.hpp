// The receiving queues of the one-sided shifts, and the end of a round that they share.
//
// Listings 3 and 4 of Preissl et al. read the tail before they synchronize and never reset it. Here the
// tail is read after every peer's flag, and two queues alternate: a peer comes back to a queue only
// after my next flag, by when I have emptied it and reset its tail.
#pragma once

#include <atomic>
#include <upcxx/upcxx.hpp>

#include "common/shift/shift.hpp"
#include "upcxx/atomics.hpp"
#include "upcxx/flags.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::shift {

class Queues {
 public:
  explicit Queues(Shift& shift)
      : tails(2, shift.peers, {upcxx::atomic_op::load, upcxx::atomic_op::store, upcxx::atomic_op::fetch_add}),
        shift_(shift),
        particles_(2 * shift.queue_room, shift.peers),
        done_(shift.peers) {}

  // This round's queue and tail.
  upcxx::global_ptr<Particle> start(int rank) const {
    return particles_.at(rank) + round_ % 2 * shift_.queue_room;
  }
  upcxx::global_ptr<uint64_t> tail(int rank) const { return tails.at(rank, round_ % 2); }

  // Call once all this rank's puts are complete at their targets.
  void receive() {
    Job& job = shift_.job;
    job.phase(Phase::sync);
    done_.raise_all(shift_.peers, round_);
    for (const Peer& peer : shift_.peers) done_.wait_for(peer, round_);
    const uint64_t count = tails->load(tail(job.rank), std::memory_order_relaxed).wait();
    tails->store(tail(job.rank), 0, std::memory_order_relaxed).wait();
    shift_.accept_queue(start(job.rank).local(), count);
    ++round_;
  }

  Atomics tails;

 private:
  Shift& shift_;
  Shared<Particle> particles_;
  Flags done_;
  uint64_t round_ = 1;  // each receive() ends one
};

}  // namespace pgasbench::shift
