// Halo gather by pushing: faces are put into the neighbours' ghosts with a signal behind them, so the
// network is crossed once where a flag and a get cross it three times. The project's own variant.
//
// Arrival:  each put carries a remote completion, which counts the face at its target once it is there.
//           Within a node that would cost far more than the put, so one flag follows all faces instead.
// Reuse:    ghosts alternate between two buffers. A neighbour comes back to one only after my next
//           signal, which I send once I have read it.
// Progress: the calls to progress() during the sums keep the puts moving.

#include <algorithm>
#include <array>
#include <upcxx/upcxx.hpp>
#include <vector>

#include "common/clock.hpp"
#include "common/halo/register.hpp"
#include "upcxx/flags.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::halo {

template <class Site>
class Push final : public Variant {
 public:
  explicit Push(Exchange<Site>& halo)
      : Variant(halo),
        halo_(halo),
        faces_(halo.ghosts.size(), Use::transfers),
        ghosts_(halo.ghosts.size(), halo.neighbours()),
        copied_(halo.neighbours()),
        arrived_(Counts{}) {
    halo.ghosts.keep_in(ghosts_.data());
    for (const Neighbour& neighbour : halo.neighbours())
      if (is_near(neighbour)) near_.push_back(neighbour);
  }

  void start() override {
    halo_.pack(faces_.data());
    phase(Phase::transfer);
    upcxx::promise<> signalled;
    for (const Neighbour& neighbour : halo_.neighbours())
      if (!is_near(neighbour)) put_with_signals(neighbour, signalled);
    sent_ = signalled.finalize();
    upcxx::promise<> puts;
    for (const Peer& peer : near_)
      for (const Face& face : halo_.neighbours()[peer.slot].outgoing)
        upcxx::rput(faces_.data() + face.offset, ghosts_.at(peer.rank) + face.offset, face.sites(),
                    upcxx::operation_cx::as_promise(puts));
    puts.finalize().wait();
    phase(Phase::sync);
    copied_.raise_all(near_, step());
  }

  void wait() override {
    phase(Phase::sync);
    size_t due = 0;
    for (const Neighbour& neighbour : halo_.neighbours()) {
      if (is_near(neighbour)) {
        copied_.wait_for(neighbour, step());
      } else {
        due += std::max<size_t>(neighbour.incoming.size(), 1);
      }
    }
    size_t& arrived = (*arrived_)[halo_.parity()];
    while (arrived < due) {
      upcxx::progress();
      idle();
    }
    arrived = 0;
    sent_.wait();
  }

 private:
  // Signals are not ordered, so the two steps that may be in flight count apart.
  using Counts = std::array<size_t, 2>;
  struct Count {
    void operator()(upcxx::dist_object<Counts>& arrived, int parity) const { ++(*arrived)[parity]; }
  };

  bool is_near(const Neighbour& neighbour) const { return ghosts_.near(neighbour.rank) != nullptr; }

  void put_with_signals(const Neighbour& to, upcxx::promise<>& sent) {
    for (const Face& face : to.outgoing)
      upcxx::rput(
          faces_.data() + face.offset, ghosts_.at(to.rank) + face.offset, face.sites(),
          upcxx::source_cx::as_promise(sent) | upcxx::remote_cx::as_rpc(Count{}, arrived_, halo_.parity()));
    // With no face in this step the signal goes all the same, since it releases the neighbour's buffer.
    if (to.outgoing.empty()) upcxx::rpc_ff(to.rank, Count{}, arrived_, halo_.parity());
  }

  Exchange<Site>& halo_;
  Array<Site> faces_;
  Shared<Site> ghosts_;
  std::vector<Peer> near_;
  Flags copied_;
  upcxx::dist_object<Counts> arrived_;
  upcxx::future<> sent_;
};

const RegisterExchange<Push> push_variant("push");

}  // namespace pgasbench::halo
