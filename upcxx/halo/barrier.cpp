// Halo gather behind a global barrier: "UPC Naive" in Shan et al., section V-C.
//
// Arrival:  after the barrier every rank's faces are packed; then I complete my own gets.
// Reuse:    faces alternate between two buffers. I come back to one only after the next barrier,
//           which no reader enters before its gets are complete.
// Progress: on software transports a get needs its target to enter the library, which the calls to
//           progress() during the sums ensure.

#include <upcxx/upcxx.hpp>

#include "common/halo/register.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::halo {

template <class Site>
class WithBarrier final : public Variant {
 public:
  explicit WithBarrier(Exchange<Site>& halo)
      : Variant(halo), halo_(halo), faces_(halo.ghosts.size(), halo.neighbours()) {}

  void start() override {
    halo_.pack(faces_.data());
    phase(Phase::sync);
    upcxx::barrier();
    phase(Phase::transfer);
    upcxx::promise<> gets;
    for (const Neighbour& neighbour : halo_.neighbours())
      for (const Face& face : neighbour.incoming)
        upcxx::rget(faces_.at(neighbour.rank) + face.offset, halo_.ghosts.data() + face.offset, face.sites(),
                    upcxx::operation_cx::as_promise(gets));
    arrived_ = gets.finalize();
  }

  void wait() override {
    phase(Phase::transfer);
    arrived_.wait();
  }

 private:
  Exchange<Site>& halo_;
  Shared<Site> faces_;
  upcxx::future<> arrived_;
};

const RegisterExchange<WithBarrier> barrier_variant("barrier");

}  // namespace pgasbench::halo
