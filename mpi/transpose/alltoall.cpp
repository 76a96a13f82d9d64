// Pencil transpose with the collective for equal blocks, for which libraries have more algorithms than for
// MPI_Alltoallv. Blocks are padded to the largest. The project's own variant.
//
// Arrival:  MPI_Alltoall returns when everything for this rank is here.
// Reuse:    by then the send buffer is free as well, and nothing lands outside the call.
// Progress: all members wait inside MPI.

#include <mpi.h>

#include <deque>
#include <vector>

#include "common/transpose/transpose.hpp"
#include "mpi/group.hpp"

namespace pgasbench::transpose {

class Alltoall final : public Variant {
 public:
  explicit Alltoall(Transpose& transpose)
      : Variant(transpose),
        transpose_(transpose),
        packed_(transpose.padded_buffer_bytes()),
        received_(transpose.padded_buffer_bytes()) {
    for (const Exchange& stage : transpose.stages()) {
      groups_.emplace_back(stage.first_rank, stage.me);
      padded_.push_back(stage.padded());
    }
  }

  void exchange(const Exchange& stage) override {
    const Exchange& padded = padded_[stage.index];
    if (const auto count = static_cast<int>(padded.slot)) {
      transpose_.pack(padded, packed_.data());
      phase(Phase::transfer);
      MPI_Alltoall(packed_.data(), count, MPI_C_DOUBLE_COMPLEX, received_.data(), count, MPI_C_DOUBLE_COMPLEX,
                   groups_[stage.index]);
      transpose_.unpack(padded, received_.data());
    }
    transpose_.keep_own(stage);
  }

 private:
  Transpose& transpose_;
  Array<std::byte> packed_;
  Array<std::byte> received_;
  std::deque<Group> groups_;
  std::vector<Exchange> padded_;
};

const Register<Alltoall> alltoall_variant("alltoall");

}  // namespace pgasbench::transpose
