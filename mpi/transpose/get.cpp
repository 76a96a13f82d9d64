// Pencil transpose with gets: "CAF-get" (order=same) and "CAF-opt" (order=rotated, with a block) in
// Shan et al., section VI-C.
//
// Arrival:  after the first barrier the whole group has packed; then I complete my own gets.
// Reuse:    after the second barrier the whole group has read my send buffer.
// Progress: a get may need its target to enter the library, which the local copies' calls to
//           progress() and the barriers ensure.

#include <mpi.h>

#include <deque>

#include "common/transpose/transpose.hpp"
#include "mpi/group.hpp"
#include "mpi/window.hpp"

namespace pgasbench::transpose {

class Get final : public Variant {
 public:
  explicit Get(Transpose& transpose)
      : Variant(transpose),
        transpose_(transpose),
        packed_(transpose.buffer_bytes()),
        received_(transpose.buffer_bytes()) {
    for (const Exchange& stage : transpose.stages()) groups_.emplace_back(stage.first_rank, stage.me);
  }

  void exchange(const Exchange& stage) override {
    transpose_.pack(stage, packed_.data());
    phase(Phase::sync);
    MPI_Win_sync(packed_);  // the packed data must be visible before the barrier ends
    MPI_Barrier(groups_[stage.index]);
    phase(Phase::transfer);
    for (const Transfer& get : stage.incoming)
      MPI_Get(received_.data() + get.to, get.bytes, MPI_BYTE, get.rank, get.from, get.bytes, MPI_BYTE,
              packed_);
    transpose_.keep_own(stage);
    phase(Phase::transfer);
    flush_gets(stage.incoming, packed_);
    transpose_.unpack(stage, received_.data());
    phase(Phase::sync);
    MPI_Barrier(groups_[stage.index]);
  }

 private:
  Transpose& transpose_;
  Window<std::byte> packed_;
  Array<std::byte> received_;
  std::deque<Group> groups_;
};

const Register<Get> get_variant("get");

}  // namespace pgasbench::transpose
