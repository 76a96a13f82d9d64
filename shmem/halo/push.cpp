// Halo gather by pushing: faces are put into the neighbours' ghosts with a signal behind them, so the
// network is crossed once where a flag and a get cross it three times. The project's own variant.
//
// Arrival:  each face adds one to my count for its sender, with a put-with-signal. Without that
//           call, a fence comes between the faces and one atomic add.
// Reuse:    ghosts alternate between two buffers. A neighbour comes back to one only after my next
//           signal, which I send once I have read it.
// Progress: the calls to progress() during the sums keep the puts moving.

#include <shmem.h>

#include <algorithm>
#include <array>
#include <vector>

#include "common/halo/register.hpp"
#include "shmem/flags.hpp"
#include "shmem/put_signal.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench::halo {

template <class Site>
class Push final : public Variant {
 public:
  explicit Push(Exchange<Site>& halo)
      : Variant(halo),
        halo_(halo),
        faces_(halo.ghosts.size()),
        ghosts_(halo.ghosts.size()),
        arrived_(2 * halo.neighbours().size()),
        due_(2 * halo.neighbours().size()) {
    halo.ghosts.keep_in(ghosts_.data());
  }

  void start() override {
    phase(Phase::transfer);
    shmem_quiet();  // frees the faces of earlier steps
    halo_.pack(faces_.data());
    phase(Phase::transfer);
    for (const Neighbour& neighbour : halo_.neighbours())
      send(neighbour, arrived_.word(counter(neighbour.my_slot)));
  }

  void wait() override {
    phase(Phase::sync);
    for (const Neighbour& neighbour : halo_.neighbours()) {
      const int mine = counter(neighbour.slot);
      due_[mine] += signals_for(neighbour.incoming);
      arrived_.wait_for({neighbour.rank, mine, 0}, due_[mine]);
    }
  }

 private:
  // A signal vouches for its own face alone, so the two steps that may be in flight count apart.
  int counter(int slot) const { return 2 * slot + halo_.parity(); }
  // A neighbour with no face in this step signals all the same, since that releases my buffer.
  static uint64_t signals_for(const std::vector<Face>& faces) { return std::max<size_t>(faces.size(), 1); }

  void send(const Neighbour& to, uint64_t* count) {
#ifdef SHMEM_SIGNAL_ADD
    if (with_signal_) {
      for (const Face& face : to.outgoing)
        shmem_putmem_signal_nbi(ghosts_ + face.offset, faces_.data() + face.offset, face.bytes, count, 1,
                                SHMEM_SIGNAL_ADD, to.rank);
      if (to.outgoing.empty())
        shmem_putmem_signal_nbi(ghosts_.data(), faces_.data(), 0, count, 1, SHMEM_SIGNAL_ADD, to.rank);
      return;
    }
#endif
    for (const Face& face : to.outgoing)
      shmem_putmem_nbi(ghosts_ + face.offset, faces_.data() + face.offset, face.bytes, to.rank);
    shmem_fence();
    shmem_ulong_atomic_add(count, signals_for(to.outgoing), to.rank);
  }

  Exchange<Site>& halo_;
  const bool with_signal_ = put_signal_works();
  Array<Site> faces_;
  Symmetric<Site> ghosts_;
  Flags arrived_;
  std::vector<uint64_t> due_;
};

const RegisterExchange<Push> push_variant("push");

}  // namespace pgasbench::halo
