// 2D FFTs of sub-arrays that span the sharing groups: Anton et al., section III. Each group holds a
// block of rows in shared memory. A member copies its planes out, transforms them with its counterparts
// in the other groups, and copies them back.
//
// Arrival:  after the first barrier the group's rows are written, and after the second they are transformed.
// Reuse:    between the barriers a member touches its own planes alone.
// Progress: all members wait inside MPI.

#include <mpi.h>

#include <vector>

#include "common/fft/fft.hpp"
#include "mpi/fft/spread.hpp"
#include "mpi/group.hpp"
#include "mpi/shared_window.hpp"

namespace pgasbench::fft {

class Grouped final : public Variant {
 public:
  explicit Grouped(Fft& fft)
      : Variant(fft),
        fft_(fft),
        sharing_(equal_groups(fft)),
        rows_(block_of(fft.height, sharing_.groups, sharing_.group)),
        planes_(deal(fft.planes, sharing_.members, sharing_.me)),
        group_(sharing_.group, sharing_.me),
        counterparts_(sharing_.me, sharing_.group),
        spread_(fft, planes_.count, counterparts_),
        buffer_(spread_.room()),
        memory_(deal(fft.arrays, sharing_.members, sharing_.me).count * rows_.count * fft.row_size()) {
    fft.require_reach(sharing_, [this](int rank) { return memory_.near(rank); });
    const Range mine = deal(rows_.count, sharing_.members, sharing_.me);
    for (size_t i = 0; i < fft.arrays; ++i) {
      blocks_.push_back(memory_.near(sharing_.ranks[i % sharing_.members]) +
                        i / sharing_.members * rows_.count * fft.row_size());
      fft.own(i, {rows_.first + mine.first, mine.count}, blocks_.back() + mine.first * fft.row_size());
    }
    spread_.plan(buffer_.data(), transforms_);
  }

  void transform(Direction direction) override {
    meet();
    for (Number* block : blocks_) {
      fft_.extract(block, rows_.count, planes_, buffer_.data());
      fft_.run(transforms_, direction);
      fft_.restore(buffer_.data(), rows_.count, planes_, block);
    }
    meet();
  }

 private:
  static Sharing equal_groups(const Fft& fft) {
    Sharing sharing = fft.find_sharing();
    if (fft.job.runtime.max(sharing.members) * sharing.groups != static_cast<uint64_t>(fft.job.ranks))
      throw Unsupported(
          "grouped needs sharing groups of one size: give each node or memory domain as many ranks");
    return sharing;
  }

  void meet() {
    phase(Phase::sync);
    memory_.sync();
    MPI_Barrier(group_);
    memory_.sync();
  }

  Fft& fft_;
  const Sharing sharing_;
  const Range rows_;
  const Range planes_;
  Group group_;
  Group counterparts_;
  const Spread spread_;
  Array<Number> buffer_;
  SharedWindow<Number> memory_;
  std::vector<Number*> blocks_;  // the group's rows of each sub-array
  Transforms transforms_;
};

const Register<Grouped> grouped_variant("grouped");

}  // namespace pgasbench::fft
