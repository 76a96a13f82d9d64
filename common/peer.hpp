#pragma once

namespace pgasbench {

// A rank that this one exchanges signals with. Each rank keeps a flag per peer.
struct Peer {
  int rank;
  int slot;     // the flag that this peer raises here
  int my_slot;  // the flag that this rank raises there
};

}  // namespace pgasbench
