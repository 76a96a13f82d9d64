// 2D FFTs of sub-arrays whose rows are split over ranks: GS2's baseline where the sub-arrays do not
// divide evenly, in Anton et al., section II. Teams are the smallest that give every rank equal work.
//
// Arrival:  FFTW's transform is collective, and returns with this rank's rows done.
// Reuse:    no rank touches another's memory.
// Progress: all members wait inside MPI.

#include <mpi.h>

#include <numeric>

#include "common/fft/fft.hpp"
#include "mpi/fft/spread.hpp"
#include "mpi/group.hpp"

namespace pgasbench::fft {

class Distributed final : public Variant {
 public:
  explicit Distributed(Fft& fft)
      : Variant(fft),
        fft_(fft),
        teams_(static_cast<int>(std::gcd<size_t>(fft.arrays, fft.job.ranks))),
        members_(fft.job.ranks / teams_),
        team_(rank() / members_, rank()) {
    const Spread spread(fft, fft.planes, team_);
    const Range ours = deal(fft.arrays, teams_, rank() / members_);
    const size_t room = spread.room();
    data_ = Array<Number>(ours.count * room);
    for (size_t i = 0; i < ours.count; ++i) {
      Number* rows = data_.data() + i * room;
      fft.own(ours.first + i, block_of(fft.height, members_, rank() % members_), rows);
      spread.plan(rows, transforms_);
    }
  }

  void transform(Direction direction) override { fft_.run(transforms_, direction); }

 private:
  Fft& fft_;
  const int teams_;
  const int members_;
  Group team_;
  Array<Number> data_;
  Transforms transforms_;
};

const Register<Distributed> distributed_variant("distributed");

}  // namespace pgasbench::fft
