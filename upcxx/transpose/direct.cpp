// Pencil transpose with no packing: tiles are transposed straight out of each member's array, by loads
// where it shares this node and through strided gets elsewhere. The project's own variant.
//
// Arrival:  after the first barrier the whole group has written its source array.
// Reuse:    after the second barrier the whole group has read mine.
// Progress: a get may need its target to enter the library, which the local copies' calls to
//           progress() and the barriers ensure.

#include <deque>
#include <upcxx/upcxx.hpp>

#include "common/transpose/transpose.hpp"
#include "upcxx/group.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::transpose {

class Direct final : public Variant {
 public:
  explicit Direct(Transpose& transpose) : Variant(transpose), transpose_(transpose) {
    for (const Exchange& stage : transpose.stages()) {
      groups_.emplace_back(stage.first_rank, stage.me);
      Array<Complex>& array = transpose.source_of(stage);
      array.keep_in(sources_.emplace_back(array.size(), transpose.peers()).data());
    }
  }

  void exchange(const Exchange& stage) override {
    const Shared<Complex>& source = sources_[stage.index];
    transpose_.keep_own(stage);
    phase(Phase::sync);
    upcxx::barrier(groups_[stage.index]);
    for (int ahead = 1; ahead < stage.members; ++ahead) {
      const int member = (stage.me + ahead) % stage.members;
      if (const Complex* its_source = source.near(stage.rank_of(member))) {
        transpose_.take_from(stage, member, its_source);
        continue;
      }
      transpose_.take_from(stage, member, [&source](const Rows& rows) {
        constexpr ptrdiff_t kSize = sizeof(Complex);
        const ptrdiff_t there[] = {kSize, kSize * static_cast<ptrdiff_t>(rows.stride)};
        const ptrdiff_t here[] = {kSize, rows.bytes()};
        const size_t extents[] = {rows.length, rows.count};
        const upcxx::future<> fetched =
            upcxx::rget_strided<2>(source.at(rows.rank) + rows.offset, there, rows.into, here, extents);
        fetched.wait();
      });
    }
    phase(Phase::sync);
    upcxx::barrier(groups_[stage.index]);
  }

 private:
  Transpose& transpose_;
  std::deque<Group> groups_;
  std::deque<Shared<Complex>> sources_;
};

const Register<Direct> direct_variant("direct");

}  // namespace pgasbench::transpose
