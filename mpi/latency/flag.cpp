// Latency of a round trip of flags.
//
// Arrival:  each partner waits for its flag to reach this step's value.
// Reuse:    a flag is raised again only after it has been answered.
// Progress: both partners wait inside the library.

#include <mpi.h>

#include "common/latency/latency.hpp"
#include "mpi/flags.hpp"
#include "mpi/latency/word.hpp"

namespace pgasbench::latency {

class Flag final : public OnWord {
 public:
  explicit Flag(Latency& latency) : OnWord(latency), flags_(1) {}

  uint64_t operate() override {
    const Peer& partner = latency_.partner;
    if (latency_.is_origin) flags_.raise(partner, latency_.token());
    const uint64_t seen = flags_.wait_for(partner, latency_.token());
    if (!latency_.is_origin) flags_.raise(partner, seen);
    return seen;
  }

 private:
  Flags flags_;
};

const Register<Flag> flag_variant("flag");

}  // namespace pgasbench::latency
