// Pencil transpose with puts: the mirror image of the gets of Shan et al., section VI-C.
//
// Arrival:  each member completes its puts before it enters the second barrier.
// Reuse:    a member enters the first barrier only after it has unpacked the stage before.
// Progress: a put may need its target to enter the library, which the local copies' calls to
//           progress() and the barriers ensure.

#include <shmem.h>

#include <deque>

#include "common/transpose/transpose.hpp"
#include "shmem/symmetric.hpp"
#include "shmem/team.hpp"

namespace pgasbench::transpose {

class Put final : public Variant {
 public:
  explicit Put(Transpose& transpose)
      : Variant(transpose),
        transpose_(transpose),
        packed_(transpose.buffer_bytes()),
        received_(transpose.buffer_bytes()) {
    for (const Exchange& stage : transpose.stages()) groups_.emplace_back(stage);
  }

  void exchange(const Exchange& stage) override {
    transpose_.pack(stage, packed_.data());
    phase(Phase::sync);
    groups_[stage.index].barrier();
    phase(Phase::transfer);
    for (const Transfer& put : stage.outgoing)
      shmem_putmem_nbi(received_ + put.to, packed_.data() + put.from, put.bytes, put.rank);
    transpose_.keep_own(stage);
    phase(Phase::transfer);
    shmem_quiet();
    phase(Phase::sync);
    groups_[stage.index].barrier();
    transpose_.unpack(stage, received_.data());
  }

 private:
  Transpose& transpose_;
  Array<std::byte> packed_;
  Symmetric<std::byte> received_;
  std::deque<Team> groups_;
};

const Register<Put> put_variant("put");

}  // namespace pgasbench::transpose
