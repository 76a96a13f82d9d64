// Pencil transpose with puts: the mirror image of the gets of Shan et al., section VI-C.
//
// Arrival:  each member completes its puts before it enters the second barrier.
// Reuse:    a member enters the first barrier only after it has unpacked the stage before.
// Progress: a put may need its target to enter the library, which the local copies' calls to
//           progress() and the barriers ensure.

#include <mpi.h>

#include <deque>

#include "common/transpose/transpose.hpp"
#include "mpi/group.hpp"
#include "mpi/window.hpp"

namespace pgasbench::transpose {

class Put final : public Variant {
 public:
  explicit Put(Transpose& transpose)
      : Variant(transpose),
        transpose_(transpose),
        packed_(transpose.buffer_bytes()),
        received_(transpose.buffer_bytes()) {
    for (const Exchange& stage : transpose.stages()) groups_.emplace_back(stage.first_rank, stage.me);
  }

  void exchange(const Exchange& stage) override {
    transpose_.pack(stage, packed_.data());
    phase(Phase::sync);
    MPI_Win_sync(received_);  // my accesses to the buffer are over before I release it
    MPI_Barrier(groups_[stage.index]);
    phase(Phase::transfer);
    for (const Transfer& put : stage.outgoing)
      MPI_Put(packed_.data() + put.from, put.bytes, MPI_BYTE, put.rank, put.to, put.bytes, MPI_BYTE,
              received_);
    transpose_.keep_own(stage);
    phase(Phase::transfer);
    flush_puts(stage.outgoing, received_);
    phase(Phase::sync);
    MPI_Barrier(groups_[stage.index]);
    MPI_Win_sync(received_);  // and my loads see the group's puts
    transpose_.unpack(stage, received_.data());
  }

 private:
  Transpose& transpose_;
  Array<std::byte> packed_;
  Window<std::byte> received_;
  std::deque<Group> groups_;
};

const Register<Put> put_variant("put");

}  // namespace pgasbench::transpose
