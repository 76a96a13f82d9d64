// A barrier and a reduction among any PEs. OpenSHMEM 1.4's active sets need a stride that is a power of two.
#pragma once

#include <shmem.h>

#include <cstdint>
#include <vector>

#include "shmem/flags.hpp"

namespace pgasbench {

// By dissemination: in round k a member signals the one 2^k ahead and waits for the one 2^k behind.
class Group {
 public:
  template <class Members>  // with `members`, `me` and `rank_of(member)`
  explicit Group(const Members& group) : flags_(2 * kMostRounds) {
    for (int64_t distance = 1; distance < group.members; distance *= 2)
      ahead_.push_back(group.rank_of(static_cast<int>((group.me + distance) % group.members)));
  }

  // Like shmem_barrier_all, it first completes what this PE has started.
  void barrier() { any(false); }

  // A barrier that tells whether any member said yes. A flag holds the call's number and one bit. The
  // sender may be one call ahead, so calls alternate between two sets of flags.
  bool any(bool mine) {
    shmem_quiet();
    ++calls_;
    uint64_t bit = mine ? 1 : 0;
    for (size_t round = 0; round < ahead_.size(); ++round) {
      const int slot = static_cast<int>(2 * round + calls_ % 2);
      const Peer peer = {ahead_[round], slot, slot};
      flags_.raise(peer, 2 * calls_ + bit);
      flags_.wait_for(peer, 2 * calls_);
      bit |= *flags_.word(slot) % 2;  // no atomic can hit it until this PE has made another call
    }
    return bit != 0;
  }

 private:
  static constexpr size_t kMostRounds = 31;

  Flags flags_;
  std::vector<int> ahead_;
  uint64_t calls_ = 0;
};

}  // namespace pgasbench
