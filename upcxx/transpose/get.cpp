// Pencil transpose with gets: "CAF-get" (order=same) and "CAF-opt" (order=rotated, with a block) in
// Shan et al., section VI-C.
//
// Arrival:  after the first barrier the whole group has packed; then I complete my own gets.
// Reuse:    after the second barrier the whole group has read my send buffer.
// Progress: a get may need its target to enter the library, which the local copies' calls to
//           progress() and the barriers ensure.

#include <deque>
#include <upcxx/upcxx.hpp>

#include "common/transpose/transpose.hpp"
#include "upcxx/group.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::transpose {

class Get final : public Variant {
 public:
  explicit Get(Transpose& transpose)
      : Variant(transpose),
        transpose_(transpose),
        packed_(transpose.buffer_bytes(), transpose.peers()),
        received_(transpose.buffer_bytes(), Use::transfers) {
    for (const Exchange& stage : transpose.stages()) groups_.emplace_back(stage.first_rank, stage.me);
  }

  void exchange(const Exchange& stage) override {
    transpose_.pack(stage, packed_.data());
    phase(Phase::sync);
    upcxx::barrier(groups_[stage.index]);
    phase(Phase::transfer);
    upcxx::promise<> gets;
    for (const Transfer& get : stage.incoming)
      upcxx::rget(packed_.at(get.rank) + get.from, received_.data() + get.to, get.bytes,
                  upcxx::operation_cx::as_promise(gets));
    transpose_.keep_own(stage);
    phase(Phase::transfer);
    gets.finalize().wait();
    transpose_.unpack(stage, received_.data());
    phase(Phase::sync);
    upcxx::barrier(groups_[stage.index]);
  }

 private:
  Transpose& transpose_;
  Shared<std::byte> packed_;
  Array<std::byte> received_;
  std::deque<Group> groups_;
};

const Register<Get> get_variant("get");

}  // namespace pgasbench::transpose
