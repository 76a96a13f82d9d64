// Pencil transpose through a small bucket: PSDNS's all-to-all, Fig. 8 of Fiedler et al. Each round
// copies one block per member into the bucket, and every member pulls its own.
//
// Arrival:  after a round's first barrier every bucket is filled; then I complete my own gets.
// Reuse:    after its second barrier the whole group has read my bucket.
// Progress: all members wait inside the library.

#include <mpi.h>

#include <deque>
#include <vector>

#include "common/transpose/transpose.hpp"
#include "mpi/group.hpp"
#include "mpi/window.hpp"

namespace pgasbench::transpose {

class Bucket final : public Variant {
 public:
  explicit Bucket(Transpose& transpose)
      : Variant(transpose),
        transpose_(transpose),
        packed_(transpose.buffer_bytes()),
        received_(transpose.buffer_bytes()),
        bucket_(transpose.bucket_bytes()) {
    for (const Exchange& stage : transpose.stages()) groups_.emplace_back(stage.first_rank, stage.me);
  }

  void exchange(const Exchange& stage) override {
    Group& group = groups_[stage.index];
    transpose_.pack(stage, packed_.data());
    for (size_t round = 0, rounds = transpose_.bucket_rounds(stage); round < rounds; ++round) {
      transpose_.fill_bucket(stage, round, packed_.data(), bucket_.data());
      phase(Phase::sync);
      bucket_.sync();  // the blocks must be visible before the barrier ends
      MPI_Barrier(group);
      phase(Phase::transfer);
      const std::vector<Transfer>& pulls = transpose_.pulls(stage, round);
      for (const Transfer& pull : pulls)
        MPI_Get(received_.data() + pull.to, pull.bytes, MPI_BYTE, pull.rank, pull.from, pull.bytes, MPI_BYTE,
                bucket_);
      flush_gets(pulls, bucket_);
      phase(Phase::sync);
      MPI_Barrier(group);
    }
    transpose_.unpack(stage, received_.data());
    transpose_.keep_own(stage);
  }

 private:
  Transpose& transpose_;
  Array<std::byte> packed_;
  Array<std::byte> received_;
  Window<std::byte> bucket_;
  std::deque<Group> groups_;
};

const Register<Bucket> bucket_variant("bucket");

}  // namespace pgasbench::transpose
