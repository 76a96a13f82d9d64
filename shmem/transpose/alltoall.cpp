// Pencil transpose with the library's collective, whose blocks are padded to the largest. The project's
// own variant.
//
// Arrival:  the collective returns when everything for this PE is here.
// Reuse:    it may write to a member that has not entered it, so a barrier first waits for all to unpack.
// Progress: all members wait inside the library.

#include <shmem.h>

#include <deque>
#include <vector>

#include "common/transpose/transpose.hpp"
#include "shmem/symmetric.hpp"
#include "shmem/team.hpp"

namespace pgasbench::transpose {

class Alltoall final : public Variant {
 public:
  explicit Alltoall(Transpose& transpose)
      : Variant(transpose),
        transpose_(transpose),
        packed_(transpose.padded_buffer_bytes()),
        received_(transpose.padded_buffer_bytes()) {
    for (const Exchange& stage : transpose.stages()) {
      if (!groups_.emplace_back(stage).collectives && stage.members > 1)
        throw Unsupported(
            "before OpenSHMEM 1.5 a collective needs a stride that is a power of two: change procs");
      padded_.push_back(stage.padded());
    }
  }

  void exchange(const Exchange& stage) override {
    const Exchange& padded = padded_[stage.index];
    Team& group = groups_[stage.index];
    if (padded.slot != 0) transpose_.pack(padded, packed_.data());
    phase(Phase::sync);
    group.barrier();
    if (padded.slot != 0) {
      phase(Phase::transfer);
      group.collectives->all_to_all(received_.data(), packed_.data(), padded.slot * sizeof(Complex));
      transpose_.unpack(padded, received_.data());
    }
    transpose_.keep_own(stage);
  }

 private:
  Transpose& transpose_;
  Symmetric<std::byte> packed_;
  Symmetric<std::byte> received_;
  std::deque<Team> groups_;
  std::vector<Exchange> padded_;
};

const Register<Alltoall> alltoall_variant("alltoall");

}  // namespace pgasbench::transpose
