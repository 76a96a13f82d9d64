// Pencil transpose through a small bucket: PSDNS's all-to-all, Fig. 8 of Fiedler et al. Each round
// copies one block per member into the bucket, and every member pulls its own.
//
// Arrival:  after a round's first barrier every bucket is filled; then I complete my own gets.
// Reuse:    after its second barrier the whole group has read my bucket.
// Progress: all members wait inside the library.

#include <deque>
#include <upcxx/upcxx.hpp>

#include "common/transpose/transpose.hpp"
#include "upcxx/group.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::transpose {

class Bucket final : public Variant {
 public:
  explicit Bucket(Transpose& transpose)
      : Variant(transpose),
        transpose_(transpose),
        packed_(transpose.buffer_bytes()),
        received_(transpose.buffer_bytes(), Use::transfers),
        bucket_(transpose.bucket_bytes(), transpose.peers()) {
    for (const Exchange& stage : transpose.stages()) groups_.emplace_back(stage.first_rank, stage.me);
  }

  void exchange(const Exchange& stage) override {
    Group& group = groups_[stage.index];
    transpose_.pack(stage, packed_.data());
    for (size_t round = 0, rounds = transpose_.bucket_rounds(stage); round < rounds; ++round) {
      transpose_.fill_bucket(stage, round, packed_.data(), bucket_.data());
      phase(Phase::sync);
      upcxx::barrier(group);
      phase(Phase::transfer);
      upcxx::promise<> gets;
      for (const Transfer& pull : transpose_.pulls(stage, round))
        upcxx::rget(bucket_.at(pull.rank) + pull.from, received_.data() + pull.to, pull.bytes,
                    upcxx::operation_cx::as_promise(gets));
      gets.finalize().wait();
      phase(Phase::sync);
      upcxx::barrier(group);
    }
    transpose_.unpack(stage, received_.data());
    transpose_.keep_own(stage);
  }

 private:
  Transpose& transpose_;
  Array<std::byte> packed_;
  Array<std::byte> received_;
  Shared<std::byte> bucket_;
  std::deque<Group> groups_;
};

const Register<Bucket> bucket_variant("bucket");

}  // namespace pgasbench::transpose
