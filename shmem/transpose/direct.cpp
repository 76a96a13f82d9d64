// Pencil transpose with no packing: tiles are transposed straight out of each member's array, by loads
// where shmem_ptr reaches it and through a get for each row elsewhere. The project's own variant.
//
// Arrival:  after the first barrier the whole group has written its source array.
// Reuse:    after the second barrier the whole group has read mine.
// Progress: a get may need its target to enter the library, which the local copies' calls to
//           progress() and the barriers ensure.

#include <shmem.h>

#include <deque>

#include "common/transpose/transpose.hpp"
#include "shmem/symmetric.hpp"
#include "shmem/team.hpp"

namespace pgasbench::transpose {

class Direct final : public Variant {
 public:
  explicit Direct(Transpose& transpose) : Variant(transpose), transpose_(transpose) {
    for (const Exchange& stage : transpose.stages()) {
      groups_.emplace_back(stage);
      Array<Complex>& array = transpose.source_of(stage);
      array.keep_in(sources_.emplace_back(array.size()).data());
    }
  }

  void exchange(const Exchange& stage) override {
    const Symmetric<Complex>& source = sources_[stage.index];
    transpose_.keep_own(stage);
    phase(Phase::sync);
    groups_[stage.index].barrier();
    for (int ahead = 1; ahead < stage.members; ++ahead) {
      const int member = (stage.me + ahead) % stage.members;
      if (const Complex* its_source = source.near(stage.rank_of(member))) {
        transpose_.take_from(stage, member, its_source);
        continue;
      }
      transpose_.take_from(stage, member, [&source](const Rows& rows) {
        for (size_t r = 0; r < rows.count; ++r)
          shmem_getmem_nbi(rows.into + r * rows.length, source + (rows.offset + r * rows.stride),
                           rows.bytes(), rows.rank);
        shmem_quiet();
      });
    }
    phase(Phase::sync);
    groups_[stage.index].barrier();
  }

 private:
  Transpose& transpose_;
  std::deque<Team> groups_;
  std::deque<Symmetric<Complex>> sources_;
};

const Register<Direct> direct_variant("direct");

}  // namespace pgasbench::transpose
