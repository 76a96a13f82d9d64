// Pencil transpose through a small bucket: PSDNS's all-to-all, Fig. 8 of Fiedler et al. Each round
// copies one block per member into the bucket, and every member pulls its own.
//
// Arrival:  after a round's first barrier every bucket is filled; then I complete my own gets.
// Reuse:    after its second barrier the whole group has read my bucket.
// Progress: all members wait inside the library.

#include <shmem.h>

#include <deque>

#include "common/transpose/transpose.hpp"
#include "shmem/symmetric.hpp"
#include "shmem/team.hpp"

namespace pgasbench::transpose {

class Bucket final : public Variant {
 public:
  explicit Bucket(Transpose& transpose)
      : Variant(transpose),
        transpose_(transpose),
        packed_(transpose.buffer_bytes()),
        received_(transpose.buffer_bytes()),
        bucket_(transpose.bucket_bytes()) {
    for (const Exchange& stage : transpose.stages()) groups_.emplace_back(stage);
  }

  void exchange(const Exchange& stage) override {
    Team& group = groups_[stage.index];
    transpose_.pack(stage, packed_.data());
    for (size_t round = 0, rounds = transpose_.bucket_rounds(stage); round < rounds; ++round) {
      transpose_.fill_bucket(stage, round, packed_.data(), bucket_.data());
      phase(Phase::sync);
      group.barrier();
      phase(Phase::transfer);
      for (const Transfer& pull : transpose_.pulls(stage, round))
        shmem_getmem_nbi(received_.data() + pull.to, bucket_ + pull.from, pull.bytes, pull.rank);
      shmem_quiet();
      phase(Phase::sync);
      group.barrier();
    }
    transpose_.unpack(stage, received_.data());
    transpose_.keep_own(stage);
  }

 private:
  Transpose& transpose_;
  Array<std::byte> packed_;
  Array<std::byte> received_;
  Symmetric<std::byte> bucket_;
  std::deque<Team> groups_;
};

const Register<Bucket> bucket_variant("bucket");

}  // namespace pgasbench::transpose
