// Halo gather with point-to-point flags: "UPC Opt" in Shan et al., section V-C.
//
// Arrival:  each neighbour sets my flag to the step number after packing; then I complete my own gets.
// Reuse:    faces alternate between two buffers. I come back to one only after every reader's next
//           flag, which it raises once its gets are complete.
// Progress: on software transports a get needs its target to enter the library, which the calls to
//           progress() during the sums ensure.

#include "upcxx/flags.hpp"

#include <upcxx/upcxx.hpp>

#include "common/halo/register.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::halo {

template <class Site>
class WithFlags final : public Variant {
 public:
  explicit WithFlags(Exchange<Site>& halo)
      : Variant(halo),
        halo_(halo),
        faces_(halo.ghosts.size(), halo.neighbours()),
        ready_(halo.neighbours()) {}

  void start() override {
    halo_.pack(faces_.data());
    phase(Phase::sync);
    ready_.raise_all(halo_.neighbours(), step());
    upcxx::promise<> gets;
    for (const Neighbour& neighbour : halo_.neighbours()) {
      phase(Phase::sync);
      ready_.wait_for(neighbour, step());
      phase(Phase::transfer);
      for (const Face& face : neighbour.incoming)
        upcxx::rget(faces_.at(neighbour.rank) + face.offset, halo_.ghosts.data() + face.offset, face.sites(),
                    upcxx::operation_cx::as_promise(gets));
    }
    arrived_ = gets.finalize();
  }

  void wait() override {
    phase(Phase::transfer);
    arrived_.wait();
  }

 private:
  Exchange<Site>& halo_;
  Shared<Site> faces_;
  Flags ready_;
  upcxx::future<> arrived_;
};

const RegisterExchange<WithFlags> flags_variant("flags");

}  // namespace pgasbench::halo
