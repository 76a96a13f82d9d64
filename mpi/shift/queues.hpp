// The receiving queues of the one-sided shifts, and the end of a round that they share.
//
// Listings 3 and 4 of Preissl et al. read the tail before they synchronize and never reset it. Here the
// tail is read after every peer's flag, and two queues alternate: a peer comes back to a queue only
// after my next flag, by when I have emptied it and reset its tail.
#pragma once

#include <mpi.h>

#include "common/shift/shift.hpp"
#include "mpi/flags.hpp"
#include "mpi/window.hpp"
#include "mpi/words.hpp"

namespace pgasbench::shift {

template <template <class> class Memory = Window>
class Queues {
 public:
  explicit Queues(Shift& shift)
      : particles(2 * shift.queue_room), tails(2), shift_(shift), done_(shift.peers.size()) {}

  // Offsets of this round's queue and tail, on any rank.
  MPI_Aint tail() const { return static_cast<MPI_Aint>(round_ % 2); }
  MPI_Aint start() const { return tail() * static_cast<MPI_Aint>(shift_.queue_room); }

  // Call once all this rank's puts are complete at their targets.
  void receive() {
    Job& job = shift_.job;
    job.phase(Phase::sync);
    particles.sync();  // my accesses to the other queue are over before I release it
    done_.raise_all(shift_.peers, round_);
    for (const Peer& peer : shift_.peers) done_.wait_for(peer, round_);
    particles.sync();
    const uint64_t count = read_word(tails, job.rank, tail());
    write_word(tails, job.rank, tail(), 0);
    shift_.accept_queue(particles.data() + start(), count);
    ++round_;
  }

  Memory<Particle> particles;
  Words tails;

 private:
  Shift& shift_;
  Flags done_;
  uint64_t round_ = 1;  // each receive() ends one
};

}  // namespace pgasbench::shift
