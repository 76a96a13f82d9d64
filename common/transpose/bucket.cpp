// What a transpose does for the variants that pass their messages through a small bucket.

#include <cstring>

#include "common/transpose/transpose.hpp"

namespace pgasbench::transpose {
namespace {

// The bytes of a message that travel in one round.
size_t share_of(size_t elements, size_t round, size_t block) {
  const size_t bytes = elements * sizeof(Complex);
  return std::min(block, bytes - std::min(bytes, round * block));
}

}  // namespace

size_t Transpose::bucket_rounds(const Exchange& stage) const {
  if (stage.members == 1) return 0;
  return (stage.planes * stage.before.widest() * stage.after.widest() * sizeof(Complex) + block_ - 1) /
         block_;
}

void Transpose::fill_bucket(const Exchange& stage, size_t round, const std::byte* send_buffer,
                            std::byte* bucket) {
  job.phase(Phase::copy);
  for (int member = 0; member < stage.members; ++member)
    if (const size_t bytes = share_of(stage.count(stage.me, member), round, block_)) {
      std::memcpy(bucket + member * block_,
                  send_buffer + stage.send_offset(stage.me, member) * sizeof(Complex) + round * block_,
                  bytes);
      job.touched(bytes);
    }
}

const std::vector<Transfer>& Transpose::pulls(const Exchange& stage, size_t round) {
  pulls_.clear();
  for (const int member : stage.order)
    if (const size_t bytes = share_of(stage.count(member, stage.me), round, block_))
      pulls_.push_back({stage.rank_of(member), stage.me * block_,
                        stage.receive_offset(member, stage.me) * sizeof(Complex) + round * block_,
                        static_cast<int>(bytes)});
  return pulls_;
}

}  // namespace pgasbench::transpose
