// Pencil transpose with gets: "CAF-get" (order=same) and "CAF-opt" (order=rotated, with a block) in
// Shan et al., section VI-C.
//
// Arrival:  after the first barrier the whole group has packed; then I complete my own gets.
// Reuse:    after the second barrier the whole group has read my send buffer.
// Progress: a get may need its target to enter the library, which the local copies' calls to
//           progress() and the barriers ensure.

#include <shmem.h>

#include <deque>

#include "common/transpose/transpose.hpp"
#include "shmem/symmetric.hpp"
#include "shmem/team.hpp"

namespace pgasbench::transpose {

class Get final : public Variant {
 public:
  explicit Get(Transpose& transpose)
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
    for (const Transfer& get : stage.incoming)
      shmem_getmem_nbi(received_.data() + get.to, packed_ + get.from, get.bytes, get.rank);
    transpose_.keep_own(stage);
    phase(Phase::transfer);
    shmem_quiet();
    transpose_.unpack(stage, received_.data());
    phase(Phase::sync);
    groups_[stage.index].barrier();
  }

 private:
  Transpose& transpose_;
  Symmetric<std::byte> packed_;
  Array<std::byte> received_;
  std::deque<Team> groups_;
};

const Register<Get> get_variant("get");

}  // namespace pgasbench::transpose
