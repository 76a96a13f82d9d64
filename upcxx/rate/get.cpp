// Message rate with non-blocking gets: the mirror image of the puts of Shan et al., section IV-A.
//
// Arrival:  the partner sets my flag to the step number once its messages are written; then I
//           complete my own gets.
// Reuse:    messages alternate between two sets of slots. I come back to a set only after the
//           partner's next flag, which it raises once its gets are complete.
// Progress: a partner that is done serves my gets from inside its wait for my next flag.

#include <array>
#include <upcxx/upcxx.hpp>

#include "common/rate/rate.hpp"
#include "upcxx/flags.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::rate {

class Get final : public Variant {
 public:
  explicit Get(Rate& rate)
      : Variant(rate),
        rate_(rate),
        slots_(rate.outgoing.two_sets(), std::array{rate.partner}),
        ready_(std::array{rate.partner}) {
    rate.outgoing.alternate_in(slots_.data());
  }

  void exchange() override {
    const Peer& partner = rate_.partner;
    phase(Phase::sync);
    ready_.raise(partner, step());
    ready_.wait_for(partner, step());
    phase(Phase::transfer);
    upcxx::promise<> gets;
    for (int i = 0; i < rate_.window; ++i)
      upcxx::rget(slots_.at(partner.rank) + rate_.outgoing.offset(i), rate_.incoming[i], rate_.size,
                  upcxx::operation_cx::as_promise(gets));
    gets.finalize().wait();
  }

 private:
  Rate& rate_;
  Shared<std::byte> slots_;
  Flags ready_;
};

const Register<Get> get_variant("get");

}  // namespace pgasbench::rate
