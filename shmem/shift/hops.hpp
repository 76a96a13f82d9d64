// The counts and flags of a hop to the two next-door PEs, for the shifts that go in stages.
//
// Each side has two inboxes, which alternate by hop. A neighbour comes back to one only after my next
// flag, which I raise once I have emptied it.
#pragma once

#include <shmem.h>

#include "common/shift/shift.hpp"
#include "shmem/flags.hpp"
#include "shmem/group.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench::shift {

class Hops {
 public:
  static constexpr size_t kInboxes = 4;

  explicit Hops(const Line& line) : line(line), group(line), counts_(kInboxes), arrived_(2) {}

  void next() { ++hop_; }
  // This hop's inbox for one side, on any PE.
  size_t inbox(int slot) const { return 2 * (hop_ % 2) + slot; }

  // Call after the puts to that side.
  void announce(const Peer& side, size_t count) {
    shmem_ulong_p(counts_ + inbox(side.my_slot), count, side.rank);
    shmem_fence();
    arrived_.raise(side, hop_);
  }

  size_t wait_for(const Peer& side) {
    arrived_.wait_for(side, hop_);
    return *(counts_ + inbox(side.slot));
  }

  const Line& line;
  Group group;

 private:
  Symmetric<uint64_t> counts_;
  Flags arrived_;
  uint64_t hop_ = 0;
};

}  // namespace pgasbench::shift
