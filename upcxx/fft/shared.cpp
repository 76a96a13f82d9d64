// 2D FFTs in shared memory: Anton et al., section II. A member writes some rows of each of its group's
// sub-arrays, and transforms some planes of each, through pointers.
//
// Arrival:  after the first barrier the group's rows are written, and after the second they are transformed.
// Reuse:    between the barriers a member touches its own planes alone, and outside them its own rows.
// Progress: loads and stores need none.

#include "upcxx/shared.hpp"

#include <upcxx/upcxx.hpp>

#include "common/fft/fft.hpp"
#include "upcxx/group.hpp"

namespace pgasbench::fft {

class InSharedMemory final : public Variant {
 public:
  explicit InSharedMemory(Fft& fft)
      : Variant(fft),
        fft_(fft),
        sharing_(fft.find_sharing()),
        group_(sharing_.group, sharing_.me),
        memory_(fft.room_for_shared(sharing_), sharing_.peers()),
        transforms_(fft.share_out(sharing_, [this](int rank) { return memory_.near(rank); })) {}

  void transform(Direction direction) override {
    meet();
    fft_.run(transforms_, direction);
    meet();
  }

 private:
  void meet() {
    phase(Phase::sync);
    upcxx::barrier(group_);
  }

  Fft& fft_;
  const Sharing sharing_;
  Group group_;
  Shared<Number> memory_;
  const Transforms transforms_;
};

const Register<InSharedMemory> shared_variant("shared");

}  // namespace pgasbench::fft
