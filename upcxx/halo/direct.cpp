// Halo gather with no packing: ghosts are copied straight from the neighbour's field, by loads where it
// shares this node, and elsewhere by an irregular get for each face. The project's own variant.
//
// Arrival:  each neighbour sets my flag to the step number once its field is written.
// Reuse:    the two parities alternate. I rewrite one only after every reader's next flag, which it
//           raises once it has its ghosts.
// Progress: on software transports a get needs its target to enter the library, which the calls to
//           progress() during the sums ensure.

#include <map>
#include <upcxx/upcxx.hpp>
#include <utility>
#include <vector>

#include "common/halo/register.hpp"
#include "upcxx/flags.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::halo {

template <class Site>
class Direct final : public Variant {
 public:
  explicit Direct(Exchange<Site>& halo)
      : Variant(halo), halo_(halo), field_(halo.field.size(), halo.neighbours()), ready_(halo.neighbours()) {
    halo.field.keep_in(field_.data());
    for (const int parity : {0, 1})
      for (const Neighbour& neighbour : halo.neighbours(parity)) {
        if (field_.near(neighbour.rank) != nullptr) continue;
        for (const Face& face : neighbour.incoming)
          for (const Run& run : neighbour.runs_of(face)) {
            runs_[face.offset].there.emplace_back(field_.at(neighbour.rank) + run.in_field, run.sites);
            runs_[face.offset].here.emplace_back(halo.ghosts.data() + run.in_buffer, run.sites);
          }
      }
  }

  void start() override {
    phase(Phase::sync);
    ready_.raise_all(halo_.neighbours(), step());
    upcxx::promise<> gets;
    for (const Neighbour& neighbour : halo_.neighbours()) {
      phase(Phase::sync);
      ready_.wait_for(neighbour, step());
      if (const Site* its_field = field_.near(neighbour.rank)) {
        halo_.copy_ghosts(neighbour, its_field);
      } else {
        phase(Phase::transfer);
        for (const Face& face : neighbour.incoming) {
          const auto& [there, here] = runs_.at(face.offset);
          upcxx::rget_irregular(there.begin(), there.end(), here.begin(), here.end(),
                                upcxx::operation_cx::as_promise(gets));
        }
      }
    }
    arrived_ = gets.finalize();
  }

  void wait() override {
    phase(Phase::transfer);
    arrived_.wait();
  }

 private:
  struct Runs {
    std::vector<std::pair<upcxx::global_ptr<Site>, size_t>> there;
    std::vector<std::pair<Site*, size_t>> here;
  };

  Exchange<Site>& halo_;
  Shared<Site> field_;
  Flags ready_;
  std::map<size_t, Runs> runs_;  // by a face's offset
  upcxx::future<> arrived_;
};

const RegisterExchange<Direct> direct_variant("direct");

}  // namespace pgasbench::halo
