// Message rate with non-blocking sends and receives: the MPI code of Shan et al., section IV-A.
//
// Arrival:  a receive completes when its message is here.
// Reuse:    a send completes when its slot is free, and nothing lands before its receive is posted.
// Progress: both partners wait inside MPI.

#include <mpi.h>

#include <vector>

#include "common/rate/rate.hpp"

namespace pgasbench::rate {

class TwoSided final : public Variant {
 public:
  explicit TwoSided(Rate& rate) : Variant(rate), rate_(rate), requests_(2 * rate.window) {}

  void exchange() override {
    const int partner = rate_.partner.rank;
    phase(Phase::transfer);
    // Messages with one tag keep their order, so each meets its own slot.
    for (int i = 0; i < rate_.window; ++i)
      MPI_Irecv(rate_.incoming[i], rate_.size, MPI_BYTE, partner, 0, MPI_COMM_WORLD, &requests_[i]);
    for (int i = 0; i < rate_.window; ++i)
      MPI_Isend(rate_.outgoing[i], rate_.size, MPI_BYTE, partner, 0, MPI_COMM_WORLD,
                &requests_[rate_.window + i]);
    MPI_Waitall(2 * rate_.window, requests_.data(), MPI_STATUSES_IGNORE);
  }

 private:
  Rate& rate_;
  std::vector<MPI_Request> requests_;
};

const Register<TwoSided> two_sided_variant("two-sided");

}  // namespace pgasbench::rate
