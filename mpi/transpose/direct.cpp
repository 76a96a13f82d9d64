// Pencil transpose with no packing: tiles are transposed straight out of each member's array, by loads
// where it shares this node and through strided gets elsewhere. The project's own variant.
//
// Arrival:  after the first barrier the whole group has written its source array.
// Reuse:    after the second barrier the whole group has read mine.
// Progress: a get may need its target to enter the library, which the local copies' calls to
//           progress() and the barriers ensure.

#include <mpi.h>

#include <deque>

#include "common/transpose/transpose.hpp"
#include "mpi/datatype.hpp"
#include "mpi/group.hpp"
#include "mpi/shared_window.hpp"

namespace pgasbench::transpose {

class Direct final : public Variant {
 public:
  explicit Direct(Transpose& transpose) : Variant(transpose), transpose_(transpose) {
    for (const Exchange& stage : transpose.stages()) {
      groups_.emplace_back(stage.first_rank, stage.me);
      Array<Complex>& array = transpose.source_of(stage);
      array.keep_in(sources_.emplace_back(array.size()).data());
    }
  }

  void exchange(const Exchange& stage) override {
    const SharedWindow<Complex>& source = sources_[stage.index];
    transpose_.keep_own(stage);
    phase(Phase::sync);
    source.sync();
    MPI_Barrier(groups_[stage.index]);
    source.sync();
    for (int ahead = 1; ahead < stage.members; ++ahead) {
      const int member = (stage.me + ahead) % stage.members;
      if (const Complex* its_source = source.near(stage.rank_of(member))) {
        transpose_.take_from(stage, member, its_source);
        continue;
      }
      transpose_.take_from(stage, member, [&source](const Rows& rows) {
        const auto count = static_cast<int>(rows.count);
        const Datatype strided(count, rows.bytes(), static_cast<MPI_Aint>(rows.stride * sizeof(Complex)));
        MPI_Get(rows.into, count * rows.bytes(), MPI_BYTE, rows.rank, rows.offset, 1, strided, source);
        MPI_Win_flush_local(rows.rank, source);
      });
    }
    phase(Phase::sync);
    source.sync();
    MPI_Barrier(groups_[stage.index]);
    source.sync();
  }

 private:
  Transpose& transpose_;
  std::deque<Group> groups_;
  std::deque<SharedWindow<Complex>> sources_;
};

const Register<Direct> direct_variant("direct");

}  // namespace pgasbench::transpose
