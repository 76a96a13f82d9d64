// Point-to-point signals: a word per peer, which that peer sets to the number of its step.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <vector>

#include "common/clock.hpp"
#include "common/peer.hpp"
#include "mpi/progress.hpp"
#include "mpi/words.hpp"

namespace pgasbench {

inline uint64_t read_word(MPI_Win words, int rank, MPI_Aint offset) {
  const uint64_t unused = 0;
  uint64_t value = 0;
  MPI_Fetch_and_op(&unused, &value, MPI_UINT64_T, rank, offset, MPI_NO_OP, words);
  MPI_Win_flush(rank, words);
  return value;
}

inline void write_word(MPI_Win words, int rank, MPI_Aint offset, uint64_t value) {
  MPI_Accumulate(&value, 1, MPI_UINT64_T, rank, offset, 1, MPI_UINT64_T, MPI_REPLACE, words);
  MPI_Win_flush(rank, words);
}

// A flag orders nothing: flush or sync the data before raising it.
class Flags {
 public:
  explicit Flags(size_t slots) : words_(slots * kSpacing), reached_(slots) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  }

  // Returns once the flags are on their way. One rank's accumulates on a word keep their order.
  template <class Peers>
  void raise_all(const Peers& peers, uint64_t step) {
    for (const Peer& peer : peers)
      MPI_Accumulate(&step, 1, MPI_UINT64_T, peer.rank, peer.my_slot * kSpacing, 1, MPI_UINT64_T, MPI_REPLACE,
                     words_);
    for (const Peer& peer : peers) MPI_Win_flush_local(peer.rank, words_);
  }

  void raise(const Peer& peer, uint64_t step) { raise_all(std::array{peer}, step); }

  // The peer may be a step ahead already, hence "at least". Returns the flag's value.
  uint64_t wait_for(const Peer& peer, uint64_t step) {
    uint64_t& value = reached_[peer.slot];
    while (value < step) value = next_value(peer.slot * kSpacing, value);
    return value;
  }

 private:
  static constexpr MPI_Aint kSpacing = kCacheLine / sizeof(uint64_t);

  // Polls with loads, since an atomic would compete with the writer's, in some libraries for one lock. A load
  // may see half an update, so it tells only that the flag has risen: by one at least. Any other value is
  // read again, atomically.
  uint64_t next_value(MPI_Aint offset, uint64_t last) {
    uint64_t loaded = last;
    for (;; idle()) {
      words_.sync();
      loaded = __atomic_load_n(words_.data() + offset, __ATOMIC_ACQUIRE);
      if (loaded != last) break;
      enter_library();
    }
    return loaded == last + 1 ? loaded : read_word(words_, rank_, offset);
  }

  Words words_;
  std::vector<uint64_t> reached_;  // by slot
  int rank_ = 0;
};

}  // namespace pgasbench
