// Pencil transpose with puts: the mirror image of the gets of Shan et al., section VI-C.
//
// Arrival:  each member completes its puts before it enters the second barrier.
// Reuse:    a member enters the first barrier only after it has unpacked the stage before.
// Progress: a put may need its target to enter the library, which the local copies' calls to
//           progress() and the barriers ensure.

#include <deque>
#include <upcxx/upcxx.hpp>

#include "common/transpose/transpose.hpp"
#include "upcxx/group.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::transpose {

class Put final : public Variant {
 public:
  explicit Put(Transpose& transpose)
      : Variant(transpose),
        transpose_(transpose),
        packed_(transpose.buffer_bytes(), Use::transfers),
        received_(transpose.buffer_bytes(), transpose.peers()) {
    for (const Exchange& stage : transpose.stages()) groups_.emplace_back(stage.first_rank, stage.me);
  }

  void exchange(const Exchange& stage) override {
    transpose_.pack(stage, packed_.data());
    phase(Phase::sync);
    upcxx::barrier(groups_[stage.index]);
    phase(Phase::transfer);
    upcxx::promise<> puts;
    for (const Transfer& put : stage.outgoing)
      upcxx::rput(packed_.data() + put.from, received_.at(put.rank) + put.to, put.bytes,
                  upcxx::operation_cx::as_promise(puts));
    transpose_.keep_own(stage);
    phase(Phase::transfer);
    puts.finalize().wait();
    phase(Phase::sync);
    upcxx::barrier(groups_[stage.index]);
    transpose_.unpack(stage, received_.data());
  }

 private:
  Transpose& transpose_;
  Array<std::byte> packed_;
  Shared<std::byte> received_;
  std::deque<Group> groups_;
};

const Register<Put> put_variant("put");

}  // namespace pgasbench::transpose
