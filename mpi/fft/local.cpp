// 2D FFTs of whole sub-arrays on single ranks: GS2's "accelerated FFTs", in Anton et al., section II.
//
// Arrival:  nothing travels.
// Reuse:    no rank touches another's memory.
// Progress: none is needed.

#include "common/fft/fft.hpp"

namespace pgasbench::fft {

class Local final : public Variant {
 public:
  explicit Local(Fft& fft)
      : Variant(fft),
        fft_(fft),
        mine_(deal(fft.arrays, fft.job.ranks, rank())),
        data_(mine_.count * fft.array_size()) {
    for (size_t i = 0; i < mine_.count; ++i) {
      Number* array = data_.data() + i * fft.array_size();
      fft.own(mine_.first + i, {0, fft.height}, array);
      fft.plan(array, {0, fft.planes}, transforms_);
    }
  }

  void transform(Direction direction) override { fft_.run(transforms_, direction); }

 private:
  Fft& fft_;
  const Range mine_;
  Array<Number> data_;
  Transforms transforms_;
};

const Register<Local> local_variant("local");

}  // namespace pgasbench::fft
