// Message rate with non-blocking puts: the CAF code of Shan et al., section IV-A.
//
// Arrival:  the partner completes its puts, and then sets my flag to the step number.
// Reuse:    puts alternate between two sets of slots. The partner comes back to a set only after my
//           next flag, which I raise once I have read it.
// Progress: both partners wait inside the library.

#include <array>
#include <upcxx/upcxx.hpp>

#include "common/rate/rate.hpp"
#include "upcxx/flags.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::rate {

class Put final : public Variant {
 public:
  explicit Put(Rate& rate)
      : Variant(rate),
        rate_(rate),
        slots_(rate.incoming.two_sets(), std::array{rate.partner}),
        arrived_(std::array{rate.partner}) {
    rate.incoming.alternate_in(slots_.data());
  }

  void exchange() override {
    const Peer& partner = rate_.partner;
    phase(Phase::transfer);
    upcxx::promise<> puts;
    for (int i = 0; i < rate_.window; ++i)
      upcxx::rput(rate_.outgoing[i], slots_.at(partner.rank) + rate_.incoming.offset(i), rate_.size,
                  upcxx::operation_cx::as_promise(puts));
    puts.finalize().wait();
    phase(Phase::sync);
    arrived_.raise(partner, step());
    arrived_.wait_for(partner, step());
  }

 private:
  Rate& rate_;
  Shared<std::byte> slots_;
  Flags arrived_;
};

const Register<Put> put_variant("put");

}  // namespace pgasbench::rate
