// The receiving queues of the one-sided shifts, and the end of a round that they share.
//
// Listings 3 and 4 of Preissl et al. read the tail before they synchronize and never reset it. Here the
// tail is read after every peer's flag, and two queues alternate: a peer comes back to a queue only
// after my next flag, by when I have emptied it and reset its tail.
#pragma once

#include <shmem.h>

#include "common/shift/shift.hpp"
#include "shmem/flags.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench::shift {

class Queues {
 public:
  explicit Queues(Shift& shift)
      : shift_(shift), particles_(2 * shift.queue_room), tails_(2), done_(shift.peers.size()) {}

  // This round's queue and tail, on any PE.
  Particle* start() const { return particles_ + round_ % 2 * shift_.queue_room; }
  Particle* near(int rank) const { return static_cast<Particle*>(shmem_ptr(start(), rank)); }
  uint64_t* tail() const { return tails_ + round_ % 2; }

  // Call after a quiet: this PE's puts, and its flags of the round before, must be complete.
  void receive() {
    Job& job = shift_.job;
    job.phase(Phase::sync);
    done_.raise_all(shift_.peers, round_);
    for (const Peer& peer : shift_.peers) done_.wait_for(peer, round_);
    shift_.accept_queue(start(), shmem_ulong_atomic_swap(tail(), 0, job.rank));
    ++round_;
  }

 private:
  Shift& shift_;
  Symmetric<Particle> particles_;
  Symmetric<uint64_t> tails_;
  Flags done_;
  uint64_t round_ = 1;  // each receive() ends one
};

}  // namespace pgasbench::shift
