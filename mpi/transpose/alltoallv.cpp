// Pencil transpose with the library's collective: the MPI code of Shan et al., section VI-B.
//
// Arrival:  MPI_Alltoallv returns when everything for this rank is here.
// Reuse:    by then the send buffer is free as well, and nothing lands outside the call.
// Progress: all members wait inside MPI.

#include <mpi.h>

#include <deque>
#include <vector>

#include "common/transpose/transpose.hpp"
#include "mpi/group.hpp"

namespace pgasbench::transpose {

class Alltoallv final : public Variant {
 public:
  explicit Alltoallv(Transpose& transpose)
      : Variant(transpose),
        transpose_(transpose),
        packed_(transpose.buffer_bytes()),
        received_(transpose.buffer_bytes()) {
    for (const Exchange& stage : transpose.stages()) calls_.emplace_back(stage);
  }

  void exchange(const Exchange& stage) override {
    const Call& call = calls_[stage.index];
    transpose_.pack(stage, packed_.data());
    phase(Phase::transfer);
    MPI_Alltoallv(packed_.data(), call.send_counts.data(), call.send_offsets.data(), MPI_C_DOUBLE_COMPLEX,
                  received_.data(), call.receive_counts.data(), call.receive_offsets.data(),
                  MPI_C_DOUBLE_COMPLEX, call.group);
    transpose_.unpack(stage, received_.data());
    transpose_.keep_own(stage);
  }

 private:
  struct Call {
    explicit Call(const Exchange& stage) : group(stage.first_rank, stage.me) {
      for (int member = 0; member < stage.members; ++member) {
        send_counts.push_back(static_cast<int>(stage.count(stage.me, member)));
        send_offsets.push_back(static_cast<int>(stage.send_offset(stage.me, member)));
        receive_counts.push_back(static_cast<int>(stage.count(member, stage.me)));
        receive_offsets.push_back(static_cast<int>(stage.receive_offset(member, stage.me)));
      }
    }

    Group group;
    std::vector<int> send_counts, send_offsets, receive_counts, receive_offsets;
  };

  Transpose& transpose_;
  Array<std::byte> packed_;
  Array<std::byte> received_;
  std::deque<Call> calls_;
};

const Register<Alltoallv> alltoallv_variant("alltoallv");

}  // namespace pgasbench::transpose
