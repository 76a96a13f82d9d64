// Halo gather with no packing: ghosts are copied straight from the neighbour's field, by loads where it
// shares this node, and elsewhere by a get for each face, whose types list its runs of sites. The project's
// own variant.
//
// Arrival:  each neighbour sets my flag to the step number once its field is written.
// Reuse:    the two parities alternate. I rewrite one only after every reader's next flag, which it
//           raises once it has its ghosts.
// Progress: on software transports a get needs its target to enter the library, which the calls to
//           progress() during the sums ensure.

#include <mpi.h>

#include <map>
#include <vector>

#include "common/halo/register.hpp"
#include "mpi/datatype.hpp"
#include "mpi/flags.hpp"
#include "mpi/shared_window.hpp"

namespace pgasbench::halo {

template <class Site>
class Direct final : public Variant {
 public:
  explicit Direct(Exchange<Site>& halo)
      : Variant(halo), halo_(halo), field_(halo.field.size()), ready_(halo.neighbours().size()) {
    halo.field.keep_in(field_.data());
    for (const int parity : {0, 1})
      for (const Neighbour& neighbour : halo.neighbours(parity))
        if (field_.near(neighbour.rank) == nullptr)
          for (const Face& face : neighbour.incoming) types_.emplace(face.offset, neighbour.runs_of(face));
  }

  void start() override {
    phase(Phase::sync);
    field_.sync();  // the field must be visible before any flag is
    ready_.raise_all(halo_.neighbours(), step());
    for (const Neighbour& neighbour : halo_.neighbours()) {
      phase(Phase::sync);
      ready_.wait_for(neighbour, step());
      field_.sync();
      if (const Site* its_field = field_.near(neighbour.rank)) {
        halo_.copy_ghosts(neighbour, its_field);
      } else {
        phase(Phase::transfer);
        for (const Face& face : neighbour.incoming) {
          const auto& [here, there] = types_.at(face.offset);
          MPI_Get(halo_.ghosts.data(), 1, here, neighbour.rank, 0, 1, there, field_);
        }
      }
    }
  }

  void wait() override {
    phase(Phase::transfer);
    flush_gets(halo_.neighbours(), field_);
  }

 private:
  struct Types {
    explicit Types(const std::vector<Run>& runs)
        : here(type_of(runs, &Run::in_buffer)), there(type_of(runs, &Run::in_field)) {}

    Datatype here, there;
  };

  static Datatype type_of(const std::vector<Run>& runs, uint32_t Run::*first) {
    std::vector<int> lengths;
    std::vector<MPI_Aint> starts;
    for (const Run& run : runs) {
      lengths.push_back(static_cast<int>(run.sites * sizeof(Site)));
      starts.push_back(static_cast<MPI_Aint>(run.*first * sizeof(Site)));
    }
    return {lengths, starts};
  }

  Exchange<Site>& halo_;
  SharedWindow<Site> field_;
  Flags ready_;
  std::map<size_t, Types> types_;  // by a face's offset
};

const RegisterExchange<Direct> direct_variant("direct");

}  // namespace pgasbench::halo
